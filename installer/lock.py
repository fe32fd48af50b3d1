"""Write constraints.txt from pyproject.toml with uv, then check that every version in it has wheels.

Further words go to `uv pip compile`. Versions stay as they are unless `--upgrade` or
`--upgrade-package NAME` is among them, or pyproject.toml no longer admits them.
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

from run import LOCK, PYTHONS, ROOT, TORCH_VERSION

UV_PIP = (sys.executable, "-m", "uv", "--quiet", "pip")
PLATFORMS = ("x86_64-manylinux_2_34", "x86_64-pc-windows-msvc")
# PyPI's PyTorch is the CUDA 13 build. Each build names its own libraries; locking these would rule out cu126.
CUDA_PACKAGES = (
    "cuda-bindings",
    "cuda-toolkit",
    "nvidia-cudnn-cu13",
    "nvidia-cusparselt-cu13",
    "nvidia-nccl-cu13",
    "nvidia-nvshmem-cu13",
    "triton",
)


def write_lock(folder: Path, words: list[str]) -> bool:
    (folder / "torch.txt").write_text(f"torch=={TORCH_VERSION}")
    (folder / "cuda.txt").write_text("\n".join(CUDA_PACKAGES))
    project = ROOT / "pyproject.toml"
    command = [
        *(*UV_PIP, "compile", project, "--all-extras", "--group", f"{project}:build"),
        *("--universal", "--python-version", PYTHONS[0], "--constraints=torch.txt", "--excludes=cuda.txt"),
        *("--output-file", ROOT / LOCK, "--no-annotate", "--custom-compile-command=python run.py lock"),
    ]
    # uv splits the path of a constraints file at spaces, so it runs beside them.
    return subprocess.call([*command, *words], cwd=folder, stdout=subprocess.DEVNULL) == 0


def has_wheels(folder: Path, python: str, platform: str) -> bool:
    command = [
        *(*UV_PIP, "install", "--dry-run", "--no-deps", "--only-binary=:all:", "--requirements", LOCK),
        *("--target", folder / "unused", "--python-version", python, "--python-platform", platform),
    ]
    found = subprocess.call(command, cwd=ROOT) == 0
    print(f"Python {python} on {platform}:", "all wheels exist" if found else "failed", flush=True)
    return found


def main(words: list[str]) -> int:
    with tempfile.TemporaryDirectory() as name:
        if not write_lock(Path(name), words):
            return 1
        found = [has_wheels(Path(name), *target) for target in itertools.product(PYTHONS, PLATFORMS)]
    return 0 if all(found) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
