"""Which holograms a batch holds, and where each one's result goes."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from recon.capture import Capture
from recon.errors import InputError
from recon.files.capture_file import captures_in, is_capture_file
from recon.files.colour_or_stack import settled
from recon.files.disk import Tell, files_in
from recon.files.images import IMAGE_SUFFIXES, read_image
from recon.files.opening import is_one_hologram, open_capture, read_companion
from recon.rig import Rig


@dataclass(frozen=True)
class Job:
    name: str
    source: Path
    target: Path
    open: Callable[[], Capture]
    share: float = 1.0
    """Of its file, which is less than 1 for a page of a stack."""


@dataclass(frozen=True)
class Batch:
    source: Path
    """A folder, or one stack."""
    out: Path | None = None
    """By default capture files gain their result where they are, and images go to a folder `results`."""
    rig: Rig | None = None
    dark: Path | None = None
    flat: Path | None = None
    background: Path | None = None
    variable: str | None = None
    linear: bool = False

    @property
    def _calibration(self) -> dict[str, Any]:
        frames = {"dark": self.dark, "flat": self.flat, "background": self.background}
        return {role: path for role, path in frames.items() if path is not None}

    def files(self, tell: Tell) -> list[Path]:
        """A folder's images if a rig is given, or else its capture files, beside which exports often lie."""
        calibration = self._calibration.values()
        for role, path in self._calibration.items():  # say once, not per hologram, that it cannot be read
            read_companion(path, role, self.source, self.variable)
        if not self.source.exists():
            raise InputError(f"{self.source} does not exist.")
        in_folder = self.source.is_dir()
        captures = captures_in(self.source) if in_folder else [self.source] * is_capture_file(self.source)
        images = [
            path
            for path in (files_in(self.source) if in_folder else [self.source])
            if path.suffix.lower() in IMAGE_SUFFIXES and path.resolve() not in map(Path.resolve, calibration)
        ]
        if images and not captures and self.rig is None:
            raise InputError(f"{self.source} holds images, which need a rig file; give one with --rig.")
        if not images and not captures:
            raise InputError(f"{self.source} holds no holograms or capture files.")
        if images and captures:
            taken, left = ("images", "capture files") if self.rig else ("capture files", "images")
            tell(f"Solving the folder's {taken}; its {left} are solved with{'out' * bool(self.rig)} --rig.")
        return images if images and self.rig else captures

    def folder_for(self, files: list[Path]) -> Path:
        return self.out or (files[0].parent if is_capture_file(files[0]) else files[0].parent / "results")

    def jobs(self, files: list[Path], tell: Tell) -> Iterator[Job]:
        """One per hologram. Each image is read only when its turn comes."""
        folder = self.folder_for(files)
        stems = Counter(path.stem.casefold() for path in files)
        for path in files:
            stem = path.stem if stems[path.stem.casefold()] == 1 else path.name
            image = None
            if self.rig and not is_capture_file(path):
                with suppress(InputError):  # opening it says why, in its own row of the summary
                    image = settled(read_image(path, variable=self.variable), self.rig)
            options = {"variable": self.variable, "linear": self.linear, **self._calibration}
            opener = partial(open_capture, path, self.rig, image=image, tell=tell, **options)
            if image is None or self.rig is None or is_one_hologram(image.pages, self.rig):
                yield Job(
                    path.name, path, folder / (path.name if is_capture_file(path) else f"{stem}.h5"), opener
                )
                continue
            for page in range(1, len(image.pages) + 1):
                target, share = folder / f"{stem} page {page:05}.h5", 1 / len(image.pages)
                yield Job(f"{path.name} page {page}", path, target, partial(opener, page=page), share)
