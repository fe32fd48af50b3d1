"""One line of the doctor's report."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"
    """Not tested, or worth knowing; it does not fail the report."""
    FAILED = "FAILED"


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    text: str
