"""The table's rows. A task's name is also what --tasks takes."""

from recon.settings import METHODS

MAP_EXPORTS = tuple(f"map.{ending}" for ending in ("tif", "gsf", "x3p", "npz", "png", "svg", "pdf"))
TASKS = (
    *("start", "preview", "focus"),
    *METHODS,
    *("open-image", "open-result", "save-capture", "save-result", "measure"),
    *MAP_EXPORTS,
    *("profile.csv", "table.xlsx", "report.pdf"),
)
