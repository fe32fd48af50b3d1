"""A pretrained diffusion network with its noise schedule."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from recon.compute.device import free_bytes
from recon.errors import InputError

# Pixels to a batch: a fraction of a second's work on the CPU, and a few gigabytes on a GPU.
_BATCH_PX = {"cpu": 6 * 32**2, "cuda": 192 * 32**2}
_BYTES_PER_PX = 20_000  # an estimate for a pass with its gradient, not measured on a GPU


@dataclass(frozen=True, eq=False)
class Prior:
    network: Any
    """A diffusers `UNet2DModel`."""
    scheduler: Any
    """A diffusers `DDPMScheduler`."""

    @property
    def tile_px(self) -> int:
        return int(torch.tensor(self.network.config.sample_size).min())

    @property
    def channels(self) -> int:
        return int(self.network.config.in_channels)

    @property
    def batch(self) -> int:
        device = self.network.device
        pixels = _BATCH_PX[device.type]
        if device.type == "cuda":
            pixels = min(pixels, free_bytes(device) // _BYTES_PER_PX)
        return max(1, pixels // self.tile_px**2)

    @property
    def noise_levels(self) -> Tensor:
        """For each step t, the σ of x_t / sqrt(ᾱ_t) = x_0 + σ·ε."""
        levels: Tensor = (1 / self.scheduler.alphas_cumprod.clamp_min(1e-9) - 1).sqrt()
        return levels.to(self.network.device)

    def output(self, tiles: Tensor, steps: Tensor) -> Tensor:
        """Run the network on (tile, channel, y, x) values of x_t."""
        given = tiles.to(self.network.dtype, memory_format=torch.channels_last)
        output: Tensor = self.network(given, steps).sample.float()
        return output

    def noise_in(self, tiles: Tensor, steps: Tensor) -> Tensor:
        """Return ε, for tiles of x_0 + σ·ε that each have a step of their own."""
        sigma = self.noise_levels[steps][:, None, None, None]
        shrink = (1 + sigma**2).rsqrt()
        output = self.output(tiles * shrink, steps)[:, : self.channels]
        if self.scheduler.config.prediction_type == "sample":
            return (tiles - output) / sigma
        if self.scheduler.config.prediction_type == "v_prediction":
            return shrink * (output + sigma * shrink * tiles)
        return output


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 halves the time where the hardware has it, and changes ε by under 1%."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def load_prior(path: Path, device: torch.device) -> Prior:
    """Load a diffusers folder or a guided-diffusion .pt file. Neither can run code of its own."""
    path = path.expanduser()
    if not path.exists():
        raise InputError(f"The prior {path} does not exist; give a diffusers folder or a .pt file.")
    files = [*path.glob("*"), *path.glob("unet/*"), *path.glob("scheduler/*")] if path.is_dir() else [path]
    return _loaded(path, max((file.lstat().st_mtime_ns for file in files), default=0), device)


@lru_cache(maxsize=1)
def _loaded(path: Path, changed_ns: int, device: torch.device) -> Prior:
    network, scheduler = _from_folder(path) if path.is_dir() else _from_checkpoint(path)
    config = network.config
    if config.in_channels not in (1, 3) or not config.sample_size or network.class_embedding is not None:
        raise InputError(f"The prior {path} is not an unconditional model of grey or RGB pictures.")
    # diffusers' own `to` logs a warning for any change of type.
    torch.nn.Module.to(network, device, fastest_dtype(device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return Prior(network.eval().requires_grad_(False), scheduler)


def _from_folder(folder: Path) -> tuple[Any, Any]:
    """A pipeline keeps its parts in subfolders; older repositories keep them side by side."""
    from diffusers.models.unets.unet_2d import UNet2DModel
    from diffusers.schedulers.scheduling_ddpm import DDPMScheduler

    if any((folder / coder).is_dir() for coder in ("vae", "vqvae")):
        raise InputError(f"The prior {folder} is a latent model, but PadDH needs one that works on pixels.")
    unet, schedule = (folder / part if (folder / part).is_dir() else folder for part in ("unet", "scheduler"))
    try:
        network, report = UNet2DModel.from_pretrained(
            unet,
            use_safetensors=True,
            local_files_only=True,
            low_cpu_mem_usage=False,
            output_loading_info=True,
        )
        config = DDPMScheduler.load_config(schedule, local_files_only=True)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"The prior {folder} is not a diffusers UNet2DModel with a readable config.json, "
            "diffusion_pytorch_model.safetensors and scheduler_config.json."
        ) from error
    if report["missing_keys"]:  # diffusers would leave these layers random.
        raise InputError(
            f"The prior {folder} lacks weights for {len(report['missing_keys'])} of its tensors."
        )
    if "beta_schedule" not in config:
        raise InputError(f"The prior {folder} was not trained on a DDPM noise schedule.")
    learned = network.config.out_channels == 2 * network.config.in_channels
    if learned != str(config.get("variance_type")).startswith("learned"):
        config["variance_type"] = "learned_range" if learned else "fixed_large"
    return network, DDPMScheduler.from_config(config)


def _from_checkpoint(file: Path) -> tuple[Any, Any]:
    from recon.solvers.paddh.priors.guided_diffusion import converted

    try:
        return converted(torch.load(file, map_location="cpu", weights_only=True))
    except Exception as error:  # A file of anything else can fail in any way.
        raise InputError(
            f"The prior {file} does not hold plain weights laid out like 256x256_diffusion_uncond.pt."
        ) from error
