"""SI values as the operator reads them."""

import math

SI_PER_UNIT = {"nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "ms": 1e-3, "mW": 1e-3}
SI_PER_UNIT |= dict.fromkeys(("", "×", "px", "s", "dB", "bit"), 1.0)


def format_length(length_m: float) -> str:
    unit = next((unit for unit in ("mm", "µm") if abs(length_m) >= 0.99995 * SI_PER_UNIT[unit]), "nm")
    return f"{length_m / SI_PER_UNIT[unit]:.4g} {unit}"


def format_duration(duration_s: float) -> str:
    """Round to what is worth knowing about a wait."""
    for unit, unit_s in (("days", 86400), ("h", 3600), ("min", 60)):
        if duration_s >= 1.5 * unit_s:
            return f"{duration_s / unit_s:.0f} {unit}"
    return f"{max(1, round(duration_s))} s"


def format_size(size_bytes: float) -> str:
    unit, unit_bytes = ("GB", 1e9) if size_bytes >= 1e9 else ("MB", 1e6)
    return f"{size_bytes / unit_bytes:.1f} {unit}"


def round_length(most: float) -> float:
    """Return the largest 1, 2 or 5 times a power of ten that is at most `most`."""
    decade = 10.0 ** math.floor(math.log10(most))
    return decade * max((step for step in (2, 5) if step * decade <= most), default=1)
