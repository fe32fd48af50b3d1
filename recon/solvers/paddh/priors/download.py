"""The default prior's weights, fetched once into the Hugging Face cache."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub
from tqdm import tqdm

from recon.errors import DuoHoloError

REPOSITORY = "google/ddpm-cifar10-32"
REVISION = "267b167dc01f0e4e61923ea244e8b988f84deb80"
FILES = ("config.json", "scheduler_config.json", "diffusion_pytorch_model.safetensors")
SIZE_MB = 143
_REPORT_EVERY_S = 0.2
T = TypeVar("T")


def cached_folder() -> Path | None:
    """Return where the default prior lies, or None if any file is missing. Never uses the network."""
    paths = [huggingface_hub.try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in FILES]
    found = [Path(path) for path in paths if isinstance(path, str)]
    return found[0].parent if len(found) == len(FILES) else None


def default_folder(report: Callable[[str], T]) -> Generator[T, None, Path]:
    """Return the default prior's folder; while it downloads, yield reports of how far it is.

    The download has a thread of its own, so a run can be cancelled while the network stalls.
    """
    if folder := cached_folder():
        return folder
    received_mb = 0.0

    class Counter(tqdm):  # type: ignore[misc]
        """Stands in for the hub's own progress bar, and draws nothing."""

        def __init__(self, **options: Any) -> None:
            super().__init__(disable=True, total=options.get("total"))

        def update(self, n: float | None = 1) -> None:
            nonlocal received_mb
            received_mb += (n or 0) / 1e6

    outcome: Future[Path] = Future()

    def fetch() -> None:
        try:
            paths = [
                huggingface_hub.hf_hub_download(REPOSITORY, name, revision=REVISION, tqdm_class=Counter)
                for name in FILES
            ]
            outcome.set_result(Path(paths[0]).parent)
        except Exception as error:  # The hub's failures share no base class.
            outcome.set_exception(error)

    threading.Thread(target=fetch, name="prior download", daemon=True).start()
    while wait([outcome], _REPORT_EVERY_S).not_done:
        yield report(f"Downloading the prior, once: {min(received_mb, SIZE_MB):.0f} of {SIZE_MB} MB")
    if error := outcome.exception():
        raise DuoHoloError(
            f"PadDH's prior could not be downloaded ({type(error).__name__}). Fetch {', '.join(FILES)} from "
            f"https://huggingface.co/{REPOSITORY} ({SIZE_MB} MB), put them in one folder, and give that "
            "folder as the prior (--prior)."
        ) from error
    return outcome.result()
