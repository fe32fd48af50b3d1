import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import run

PYPROJECT = tomllib.loads((run.ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]
LINES = (run.ROOT / run.LOCK).read_text("utf-8").splitlines()
PINS = [Requirement(line) for line in LINES if not line.startswith("#")]
SYSTEMS = {
    "Linux": {"sys_platform": "linux", "os_name": "posix", "platform_machine": "x86_64"},
    "Windows": {"sys_platform": "win32", "os_name": "nt", "platform_machine": "AMD64"},
}


def applies(requirement, markers):
    return not requirement.marker or requirement.marker.evaluate(markers)


def locked_versions(markers):
    return {pin.name: str(pin.specifier).removeprefix("==") for pin in PINS if applies(pin, markers)}


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("python", run.PYTHONS)
def test_the_lock_satisfies_every_requirement(python, system):
    markers = {"python_version": python, "python_full_version": f"{python}.0", "platform_system": system}
    markers |= SYSTEMS[system]
    versions = locked_versions(markers)
    lists = [
        PROJECT["dependencies"],
        *PROJECT["optional-dependencies"].values(),
        *PYPROJECT["dependency-groups"].values(),
        PYPROJECT["build-system"]["requires"],
        [f"torch=={run.TORCH_VERSION}"],
    ]
    wanted = [Requirement(line) for lines in lists for line in lines]
    unmet = [
        str(requirement)
        for requirement in wanted
        if (name := canonicalize_name(requirement.name)) != PROJECT["name"]
        and applies(requirement, markers)
        and not (name in versions and versions[name] in requirement.specifier)
    ]
    assert not unmet, "run: python run.py lock"


def test_the_lock_holds_exact_versions_and_no_address_or_path():
    assert [line for line in LINES if re.search(r"[/\\@]|^-", line)] == []
    assert [pin for pin in PINS if not re.fullmatch(r"==[\w.]+", str(pin.specifier))] == []


def test_the_lock_leaves_the_cuda_libraries_to_the_torch_build():
    cuda = [pin.name for pin in PINS if pin.name.startswith(("cuda-", "nvidia-", "triton"))]
    assert not cuda, "add what PyTorch asks for to CUDA_PACKAGES in installer/lock.py"


def test_pip_and_the_launcher_admit_the_same_pythons():
    admitted = SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(40))
    assert tuple(admitted) == run.PYTHONS
