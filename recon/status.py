"""A result's verdict in a few words, for the line under its maps and the head of its report."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from recon.result import Map, Result

_MOST_SAMPLES = 512**2
_OF_THE_PEAK = 0.1
_LEAD = re.compile(r"^(Trusted|Untrusted( in part)?|Not quantitative|Preview only, not quantitative): ")
_ALL_TRUSTED = "Trusted: the whole map holds within its uncertainty."


@dataclass(frozen=True)
class Status:
    level: str
    """`good` only if every pixel of every map is trusted; `danger` if none is; otherwise `warning`."""
    headline: str
    uncertainty: str
    """The typical standard uncertainty of the trusted thickness in words, or nothing."""
    cause: str
    """What matters most of the rest of the verdict."""

    def __str__(self) -> str:
        return "  ·  ".join(filter(None, (self.headline, self.uncertainty)))


def status_of(result: Result, caution: str = "", levelled: tuple[Map, Map | None] | None = None) -> Status:
    """`caution` is what the capture itself gives reason to doubt.

    `levelled` takes the place of the result's own thickness and uncertainty.
    """
    thickness, field = (float(result.trust_of(name).mean()) for name in ("thickness", "intensity"))
    sound = result.quantitative and thickness == field == 1 and not caution
    level = "good" if sound else "warning" if thickness or field else "danger"
    typical = ""
    if result.is_preview:
        headline = "Preview, not quantitative" if result.settings.method == "backprop" else "Not quantitative"
    elif thickness:
        headline = "Trusted" if thickness == 1 else f"{_percent(1 - thickness)} untrusted"
        headline += ", with a caution" * (thickness == 1 and not sound)
        typical = _typical(result, *(levelled or (result.optical_thickness_m, result.uncertainty_m)))
    elif field:
        headline = "No trusted thickness" if result.quantitative else "No thickness to measure"
    else:
        headline = "Untrusted"
    cause = _main_cause(result)
    return Status(level, headline, typical, (cause or caution) if thickness < 1 else (caution or cause))


def stale_in(metadata: Mapping[str, Any]) -> list[str]:
    """Return what was stale about the calibration when the capture with this metadata was taken."""
    return list(metadata.get("calibration", {}).get("stale", []))


def verdict_lines(result: Result, caution: str = "") -> list[str]:
    """Return the whole verdict, a statement to a line."""
    text = result.verdict if caution in result.verdict else f"{result.verdict} {caution}"
    text = re.sub(r"^Untrusted( in part)?: (?=(under )?\d+% )", "", text).replace(
        " untrusted in part: ", " untrusted: "
    )
    lines = re.split(r"(?<=\.) (?=[A-Z\d])|; (?=(?:under )?\d+% )", text.strip())
    return [_sentence(line) for line in lines if line]


def why_untrusted(result: Result, name: str, y: int, x: int) -> str:
    """Say why this untrusted pixel of the map of that name is so."""
    if (reasons := result.reasons_of(name)) and (code := reasons.codes[y, x]):
        return f"This place {reasons.words[code - 1]}."
    lines = verdict_lines(result)
    shares = [line for line in lines if re.search(r"\d% ", line)]  # they cannot be told apart by place
    return " ".join(shares if shares and result.trust_of(name).any() else lines[:1])


def _main_cause(result: Result) -> str:
    if reasons := result.reasons_of("thickness"):
        counts = np.bincount(reasons.codes[::2, ::2].ravel(), minlength=len(reasons.words) + 1)[1:]
        if counts.any():
            return f"{'Most' if (counts > 0).sum() > 1 else 'All'} of that {reasons.words[counts.argmax()]}."
    lines = [line for line in verdict_lines(result) if line != _ALL_TRUSTED]
    return _sentence(_LEAD.sub("", lines[0])) if lines else ""


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def _percent(share: float) -> str:
    return "Under 1%" if share < 0.01 else "Over 99%" if share > 0.99 else f"{share:.0%}"


def _typical(result: Result, thickness_m: Map, uncertainty_m: Map | None) -> str:
    """The median over the objects: that over the whole map would be the substrate's, which is far less."""
    if uncertainty_m is None:
        return ""
    stride = 1 + int((thickness_m.size / _MOST_SAMPLES) ** 0.5)
    relief_m, errors_m, trusted = (
        one[::stride, ::stride] for one in (thickness_m, uncertainty_m, result.trusted)
    )
    relief_m, trusted = np.abs(np.nan_to_num(relief_m)), trusted & np.isfinite(errors_m)
    if not trusted.any():
        return ""
    objects = trusted & (relief_m > np.maximum(_OF_THE_PEAK * relief_m[trusted].max(), 3 * errors_m))
    on_objects = objects.sum() >= 16
    typical_nm = float(f"{np.median(errors_m[objects if on_objects else trusted]) * 1e9:.2g}")
    return f"optical thickness typically ± {typical_nm:g} nm{'' if on_objects else ' on the substrate'}"
