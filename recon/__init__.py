"""Optics, solvers, measurements and files. No Qt and no devices.

The names below are the interface for notebooks. Each loads when first used, so that reading files does not
wait for torch.
"""

import importlib
from typing import Any

_HOMES = {
    "capture": ("Capture", "Frame", "Labels"),
    "compute.process": ("tune_process",),
    "errors": ("DuoHoloError",),
    "files.capture_file": ("add_result", "read_capture", "read_result", "write_capture"),
    "files.export.maps": ("export_map",),
    "files.export.objects.tables": ("export_objects", "export_tracks"),
    "files.export.report": ("export_report",),
    "files.export.tables": ("export_measurements", "export_profile"),
    "files.export.time_lapse": ("export_time_lapse",),
    "files.opening": ("open_capture",),
    "files.recipes.recipe": ("Recipe", "apply_recipe"),
    "files.recipes.recipe_file": ("read_recipe", "write_recipe"),
    "files.rig_file": ("read_rig", "write_rig"),
    "files.studies": ("open_study", "open_time_lapse"),
    "focus": ("find_focus",),
    "measure.filters": ("Filters",),
    "measure.levelling": ("Levelling",),
    "measure.plan": ("History", "Plan"),
    "measure.shapes": ("Line", "Zone"),
    "measure.study": ("Study",),
    "measure.surface": ("Material",),
    "measure.tolerances": ("Tolerance",),
    "measure.tracking.growth": ("population_growth", "track_growth"),
    "measure.tracking.tracks": ("Tracks", "track_cells"),
    "methods": ("reconstruct", "solve"),
    "result": ("Progress", "Result"),
    "rig": ("Rig",),
    "settings": ("Region", "Settings"),
    "uncertainty": ("ErrorModel",),
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
