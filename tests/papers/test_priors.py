import json
import threading
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from diffusers import DDPMScheduler
from safetensors.torch import load_file, save_file

from recon.errors import DuoHoloError, InputError
from recon.methods import reconstruct, solve
from recon.model.grid.propagate import Canvas
from recon.settings import Settings
from recon.solvers.paddh.priors.prior import Prior, load_prior
from recon.solvers.paddh.priors.tiles import Tiling
from tests.papers.scenes import save_prior, stained_discs

CPU = torch.device("cpu")
WEIGHTS = "diffusion_pytorch_model.safetensors"


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


def test_offline_it_says_what_to_fetch_and_where_to_put_it(empty_cache):
    with pytest.raises(
        DuoHoloError, match=rf"{WEIGHTS} from https://huggingface.co/google/ddpm-cifar10-32.*--prior"
    ):
        reconstruct(stained_discs()[0], Settings("paddh"))


def test_the_download_shows_its_progress(empty_cache, tmp_path, monkeypatch):
    folder, shown = save_prior(tmp_path / "fetched"), threading.Event()

    def fetch(repository, name, revision, tqdm_class):
        if name == WEIGHTS:
            with tqdm_class(total=143e6, unit="B") as bar:
                bar.update(40e6)
                assert shown.wait(60)
        return Path(folder, name)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fetch)
    for progress in solve(stained_discs()[0], Settings("paddh", sample="absorbing")):
        if "40 of 143 MB" in progress.stage:
            shown.set()
    assert shown.is_set()


def _drop_a_tensor(folder):
    save_file(
        {k: v for k, v in load_file(folder / WEIGHTS).items() if k != "conv_out.bias"}, folder / "fewer"
    )
    (folder / "fewer").replace(folder / WEIGHTS)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / WEIGHTS).unlink(), "safetensors"),
        (lambda folder: (folder / WEIGHTS).write_bytes(b"cut short"), "safetensors"),
        (lambda folder: (folder / "scheduler_config.json").unlink(), "scheduler_config"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json"),
        (
            lambda folder: (folder / "scheduler_config.json").write_text(json.dumps({"sigma_max": 380})),
            "DDPM",
        ),
        (lambda folder: (folder / "vqvae").mkdir(), "latent"),
        (_drop_a_tensor, "lacks weights"),
    ],
)
def test_a_broken_folder_is_refused_and_never_filled_with_random_weights(tmp_path, spoil, message):
    save_prior(tmp_path)
    spoil(tmp_path)
    with pytest.raises(InputError, match=message):
        load_prior(tmp_path, CPU)


def test_a_path_that_does_not_exist_is_not_taken_for_a_name_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load_prior(tmp_path / "mistyped", CPU)


@pytest.mark.parametrize("kind", ["epsilon", "v_prediction", "sample"])
def test_the_noise_is_recovered_whatever_the_network_predicts(kind):
    clean, noise = torch.randn(2, 2, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    scheduler, steps = DDPMScheduler(prediction_type=kind), torch.tensor([30, 400])
    answer = {"epsilon": noise, "sample": clean, "v_prediction": scheduler.get_velocity(clean, noise, steps)}[
        kind
    ]

    class Perfect:
        device, dtype, config = CPU, torch.float32, SimpleNamespace(in_channels=3)

        def __call__(self, given, steps):
            assert torch.allclose(given, scheduler.add_noise(clean, noise, steps), atol=1e-4)
            return SimpleNamespace(sample=answer)

    prior = Prior(Perfect(), scheduler)
    noisy = clean + prior.noise_levels[steps][:, None, None, None] * noise
    assert torch.allclose(prior.noise_in(noisy, steps), noise, atol=1e-4)


@pytest.mark.parametrize(
    ("seen", "tile_px"), [((16, 16), 32), ((45, 130), 32), ((256, 256), 256), ((40, 300), 256)]
)
@pytest.mark.parametrize("channels", [1, 3])
def test_shifted_tiles_carry_every_pixel_of_the_frame_there_and_back(seen, tile_px, channels):
    generator = torch.Generator().manual_seed(0)
    tiling = Tiling(Canvas.around(seen, 10), tile_px)
    maps = torch.rand(3, *tiling.canvas.shape, generator=generator)
    for shift in tiling.shifts(3, generator):
        tiles = tiling.split(tiling.from_canvas(maps), shift, channels)
        assert tiles.shape[1:] == (channels, tile_px, tile_px)
        assert torch.equal(
            tiling.canvas.crop(tiling.to_canvas(tiling.join(tiles, shift))), tiling.canvas.crop(maps)
        )
