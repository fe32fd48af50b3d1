"""Checks that every driver makes before it passes a setting on."""

from drivers.errors import DeviceError
from recon.settings import Region

_PER_SI_UNIT = {"ms": 1e3, "mW": 1e3, "mm/s": 1e3, "dB": 1.0, "MHz": 1e-6}
SMALLEST_SIDE = 16


def within(what: str, value: float, limits: tuple[float, float] | None, unit: str) -> float:
    """Return the SI `value`, or refuse it in `unit`. A limit that came back through a text field passes."""
    if limits is None:
        raise DeviceError(f"This device's {what} cannot be set.")
    low, high = limits
    if not low - 1e-6 * abs(low) <= value <= high + 1e-6 * abs(high):
        asked, least, most = (f"{number * _PER_SI_UNIT[unit]:g}" for number in (value, low, high))
        raise DeviceError(f"The {what} must lie between {least} and {most} {unit}, not {asked} {unit}.")
    return float(min(max(value, low), high))


def choose_by_serial(kind: str, serials: list[str], wanted: str) -> int:
    """Return the index of the wanted device, or of the only one. Between several it never guesses."""
    there = ", ".join(dict.fromkeys(serials))
    if not serials:
        raise DeviceError(f"No {kind} was found. Check its cable and its power.")
    if wanted and wanted not in serials:
        raise DeviceError(f"No {kind} has the serial number {wanted} (found: {there}).")
    if not wanted and len(set(serials)) > 1:
        raise DeviceError(f"There is more than one {kind} ({there}). Choose one by its serial number.")
    return serials.index(wanted) if wanted else 0


def covering_region(
    region: Region | None,
    sensor_shape: tuple[int, int],
    offset_steps: tuple[int, int] = (2, 2),
    size_steps: tuple[int, int] = (2, 2),
    least_shape: tuple[int, int] = (SMALLEST_SIDE, SMALLEST_SIDE),
) -> Region:
    """Grow a region onto the camera's grid, given as (y, x). Offsets are even, to keep the Bayer order."""
    rows, columns = sensor_shape
    if region is None:
        return Region(0, 0, columns, rows)
    x, y, width, height = map(int, region)
    if min(x, y) < 0 or min(width, height) < SMALLEST_SIDE or x + width > columns or y + height > rows:
        raise DeviceError(
            f"The region must lie inside the sensor's {columns} × {rows} pixels "
            f"and be at least {SMALLEST_SIDE} × {SMALLEST_SIDE}."
        )
    y, height = _cover(y, height, rows, offset_steps[0], size_steps[0], least_shape[0])
    x, width = _cover(x, width, columns, offset_steps[1], size_steps[1], least_shape[1])
    return Region(x, y, width, height)


def _cover(
    start: int, size: int, whole: int, offset_step: int, size_step: int, least: int
) -> tuple[int, int]:
    offset_step *= 1 + offset_step % 2
    for offset in range(start - start % offset_step, -1, -offset_step):
        grown = max(least, start + size - offset)
        grown += (whole - grown) % size_step  # sizes count in steps from the whole sensor's
        if offset + grown <= whole:
            return offset, grown
    return 0, whole
