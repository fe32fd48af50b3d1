"""Limits on any quantity, and the verdicts that allow for its uncertainty."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from recon.errors import InputError
from recon.measure.objects.census import Census
from recon.measure.reading import Quantity, Reading

PASS, UNDECIDED, FAIL = VERDICTS = "pass", "undecided", "fail"
"""From best to worst."""
VERDICT_COLOURS = {PASS: "#00c08b", UNDECIDED: "#f0e442", FAIL: "#ff4d2e"}
COVERAGE = 2
"""Standard uncertainties by which a value must clear a limit, on either side, for a verdict."""


@dataclass(frozen=True)
class Tolerance:
    quantity: str
    """Its key, which is its heading in a table, such as `optical_sag_nm`. The limits are in that unit."""
    low: float | None = None
    high: float | None = None
    measurement: str = ""
    """The name of the one reading that it is for; empty for every reading and object with that quantity."""

    def __post_init__(self) -> None:
        limits = [limit for limit in (self.low, self.high) if limit is not None]
        if not self.quantity or not limits or not all(map(math.isfinite, limits)):
            raise InputError("A tolerance needs a quantity, and a lower or an upper limit that is a number.")
        if limits != sorted(limits):
            raise InputError(f"The lower limit of {self.quantity} is above its upper limit.")

    @property
    def name(self) -> str:
        return f"{self.measurement}: {self.quantity}" if self.measurement else self.quantity

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return (
                f"{self.name} at most {self.high:g}"
                if self.low is None
                else f"{self.name} at least {self.low:g}"
            )
        return f"{self.name} from {self.low:g} to {self.high:g}"

    def verdict(self, quantity: Quantity | None) -> str:
        """What could not be measured is undecided. What has no uncertainty is judged by its value alone."""
        if quantity is None or not math.isfinite(value := quantity.shown[0]):
            return UNDECIDED
        band = COVERAGE * (quantity.shown_uncertainty or 0)
        low, high = -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high
        if value + band < low or value - band > high:
            return FAIL
        return PASS if low <= value - band and value + band <= high else UNDECIDED


@dataclass(frozen=True, slots=True)
class Check:
    subject: str | int
    """A reading's name or an object's number; empty where nothing has the tolerance's quantity."""
    tolerance: Tolerance
    quantity: Quantity | None
    verdict: str


def worst(verdicts: Iterable[str]) -> str:
    """Return the worst verdict, or nothing if there is none."""
    return max(filter(None, verdicts), key=VERDICTS.index, default="")


@dataclass(frozen=True)
class Inspection:
    checks: tuple[Check, ...]

    @cached_property
    def _by_subject(self) -> dict[str | int, list[Check]]:
        found: dict[str | int, list[Check]] = {}
        for check in self.checks:
            found.setdefault(check.subject, []).append(check)
        return found

    def checks_of(self, subject: str | int) -> list[Check]:
        return self._by_subject.get(subject, [])

    def verdict_of(self, subject: str | int, key: str | None = None) -> str:
        """Return that of an object or a reading, or of one of its quantities; empty without a tolerance."""
        return worst(one.verdict for one in self.checks_of(subject) if key in (None, one.tolerance.quantity))

    @property
    def verdict(self) -> str:
        return worst(check.verdict for check in self.checks)

    @property
    def unmatched(self) -> list[Tolerance]:
        return [check.tolerance for check in self.checks_of("")]

    @property
    def sentence(self) -> str:
        if not self.checks:
            return ""
        counts = Counter(map(self.verdict_of, filter(None, self._by_subject)))
        sentences = [f"Verdict: {self.verdict} ({', '.join(f'{counts[one]} {one}' for one in VERDICTS)})."]
        if self.unmatched:
            sentences.append(f"Nothing measured has {', '.join(one.name for one in self.unmatched)}.")
        bare = (
            one.tolerance.name for one in self.checks if one.quantity and one.quantity.uncertainty is None
        )
        if names := ", ".join(dict.fromkeys(bare)):
            sentences.append(f"Judged without an uncertainty: {names}.")
        return " ".join(sentences)


def _subjects(
    tolerance: Tolerance, readings: Sequence[tuple[str, Reading]], census: Census | None
) -> Iterator[tuple[str | int, Quantity | None]]:
    key = tolerance.quantity
    of_objects = bool(census and not tolerance.measurement and any(one.key == key for one in census.columns))
    if census and of_objects:
        yield from ((one.number, None if one.flags else one.get(key)) for one in census.objects)
    for name, reading in readings:
        quantity = next((one for one in reading.quantities if one.key == key), None)
        # A reading that failed has no quantities, and may be the very one that the tolerance is for.
        if tolerance.measurement in ("", name) and (quantity or not reading.quantities):
            yield name, quantity


def inspect(
    tolerances: Iterable[Tolerance],
    readings: Sequence[tuple[str, Reading]],
    census: Census | None,
    quantitative: bool,
) -> Inspection:
    """On a result that is not `quantitative`, everything is undecided."""
    return Inspection(
        tuple(
            Check(subject, tolerance, quantity, tolerance.verdict(quantity if quantitative else None))
            for tolerance in tolerances
            for subject, quantity in list(_subjects(tolerance, readings, census)) or [("", None)]
        )
    )
