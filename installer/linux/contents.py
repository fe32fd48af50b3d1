"""What the bundle takes from the environment that builds it, and what it leaves out.

PyInstaller follows optional imports, so it would take in whatever else is installed, without its notice.
The tests' PyAV, for one, comes with codecs that are under the GPL.
"""

import tomllib
from collections.abc import Iterable
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from run import ROOT


def required_packages() -> set[str]:
    """DuoHolo, and all that it requires on this system without its extras."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    seen = {(project["name"], "")}

    def follow(lines: Iterable[str], extra: str) -> None:
        for need in map(Requirement, lines):
            if need.marker and not need.marker.evaluate({"extra": extra}):
                continue
            for wanted in ("", *need.extras):
                if (one := (canonicalize_name(need.name), wanted)) not in seen:
                    seen.add(one)
                    follow(metadata.requires(need.name) or (), wanted)

    follow(project["dependencies"], "")
    return {name for name, _ in seen}


def unneeded_modules() -> list[str]:
    """The top-level modules of every installed package that DuoHolo does not require."""
    required = required_packages()
    return sorted(
        module
        for module, packages in metadata.packages_distributions().items()
        if module.isidentifier() and required.isdisjoint(map(canonicalize_name, packages))
    )
