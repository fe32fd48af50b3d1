"""A step standard: its certified value against the reading. The dated outcome stays in the profile."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from app.calibration.record import STANDARD, Finding
from app.checks.outcome import Outcome, require_error_bars
from app.profiles import Profile
from app.profiles.dependence import voided
from recon.errors import InputError
from recon.files.capture_file import read_contents
from recon.measure.plan import Measurement
from recon.measure.study import Study

COVERAGE = 2
LONGEST_NAME = 60


@dataclass(frozen=True)
class Certificate:
    value_m: float
    expanded_uncertainty_m: float
    """At a coverage factor of 2, as certificates give it."""
    is_height: bool = True
    """Otherwise it is an optical thickness at the longest wavelength."""
    name: str = ""
    """Such as its serial number."""

    def __post_init__(self) -> None:
        if not 0.1e-9 <= self.value_m <= 1e-3:
            raise InputError("The certified step must lie between 0.1 nm and 1 mm; give a groove's depth.")
        if not 0 <= self.expanded_uncertainty_m < self.value_m:
            raise InputError("The certificate's uncertainty must lie between zero and the step itself.")
        if len(self.name) > LONGEST_NAME or not self.name.isprintable():
            raise InputError(f"The standard's name must be one line of at most {LONGEST_NAME} characters.")


def steps_of(study: Study) -> list[Measurement]:
    return [one for one in study.plan.measurements if one.kind == "step"]


def against_standard(study: Study, step: Measurement, certificate: Certificate) -> Outcome:
    """It passes if the difference is within the expanded uncertainty of both together (|En| ≤ 1)."""
    require_error_bars(study.result)
    what = "height" if certificate.is_height else "optical thickness"
    if certificate.is_height and study.plan.material.index_step is None:
        raise InputError("A certified height needs both refractive indices, the standard's and the medium's.")
    reading = study.measure(step)[f"step ({what})"]
    assert reading.uncertainty is not None
    read_nm, read_within_nm = abs(reading.value) * 1e9, COVERAGE * reading.uncertainty * 1e9
    certified_nm, certified_within_nm = certificate.value_m * 1e9, certificate.expanded_uncertainty_m * 1e9
    ratio = (read_nm - certified_nm) / math.hypot(read_within_nm, certified_within_nm)
    passed = abs(ratio) <= 1
    summary = (
        f"{certificate.name or 'The standard'} {'passed' if passed else 'FAILED'}: "
        f"its {what} reads {read_nm:.1f} ± {read_within_nm:.1f} nm, "
        f"and is certified as {certified_nm:.1f} ± {certified_within_nm:.1f} nm "
        f"(k = {COVERAGE}, En = {ratio:+.2f})."
    )
    values = {
        "standard": certificate.name,
        "capture": study.file,
        "quantity": what,
        "read_nm": read_nm,
        "read_expanded_uncertainty_nm": read_within_nm,
        "certified_nm": certified_nm,
        "certified_expanded_uncertainty_nm": certified_within_nm,
        "en": ratio,
    }
    return Outcome(passed, summary, values)


def recorded_with(path: Path) -> str:
    """Return the name of the profile that a capture was recorded with."""
    name = read_contents(path).metadata.get("calibration", {}).get("profile")
    if not isinstance(name, str):
        raise InputError(f"{path.name} was not recorded with a rig profile, so it cannot vouch for one.")
    return name


def with_outcome(profile: Profile, path: Path, study: Study, outcome: Outcome) -> Profile:
    """Return the profile with the outcome, dated when the standard was captured."""
    if (name := recorded_with(path)) != profile.name or study.simulated != profile.simulated:
        raise InputError(f"{path.name} was recorded with another rig ({name}), not with {profile.name}.")
    if voided(profile.rig, study.result.rig):
        raise InputError(
            f"{path.name} was solved with other optics than {profile.name} has; capture it again."
        )
    warning = "" if outcome.passed else "Calibrate again, and check the indices and the certificate."
    finding = Finding(outcome.summary, warning, {**outcome.values, "passed": outcome.passed})
    if study.time:
        finding = replace(finding, time=study.time.replace(microsecond=0))
    calibration = profile.calibration
    if (newer := calibration.steps.get(STANDARD)) and newer.time > finding.time:
        raise InputError(f"{profile.name} keeps the outcome of a later capture; capture the standard again.")
    return replace(profile, calibration=replace(calibration, steps={**calibration.steps, STANDARD: finding}))
