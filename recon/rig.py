"""The optics and the sensor that a hologram was recorded with."""

import math
from dataclasses import dataclass

from recon.errors import InputError
from recon.optics import Optics

BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")
LEAST_DEFOCUS_RAD = 1.0
"""Below this phase at the finest recorded detail, a clear sample leaves next to no fringes."""


def beat_wavelength_m(first_m: float, second_m: float) -> float:
    """Return the range of optical thickness that two wavelengths tell apart (DIDH-Net, Eq. 2)."""
    return first_m * second_m / abs(first_m - second_m)


def _check_range(key: str, value: float, lowest: float, highest: float, unit: str = "") -> None:
    if not lowest <= float(f"{value:.12g}") <= highest:
        advice = f" {unit}; check its unit" if unit else ""
        raise InputError(f"{key} is {value:g}, but must lie between {lowest:g} and {highest:g}{advice}.")


@dataclass(frozen=True)
class Rig:
    """Per-wavelength fields follow the order of `wavelengths_m`, which may be either way round.

    Messages name each field as the rig file does, in the unit that the operator typed.
    """

    wavelengths_m: tuple[float, ...]
    sensor_pitch_m: float
    distance_m: float
    """From the sample's image to the sensor, on the camera's side; may be negative."""
    magnification: float = 1.0
    numerical_aperture: float | None = None
    medium_index: float = 1.0
    reference_ratio: tuple[float, ...] = ()
    """Amplitude of the reference arm over the object arm; empty or zero without an arm."""
    thickness_range_m: tuple[float, float] | None = None
    """Where step edges are taken to lie; see `step_range_m` for the default."""
    bayer_pattern: str | None = None
    bit_depth: int | None = None
    crosstalk: tuple[tuple[float, float, float], ...] | None = None
    """The R, G and B response to each laser."""
    source_distance_m: float | None = None
    """From a point source, or the focus of a diverging beam, to the sample. None is a collimated beam."""
    sample_defocused: bool = False
    """Whether the light covers the distance before the objective, where its rays are steeper."""
    optics: Optics | None = None
    """What a calibration has measured."""

    def __post_init__(self) -> None:
        self._check_lasers()
        _check_range("camera_pixel_um", self.sensor_pitch_m * 1e6, 0.01, 100, "µm")
        _check_range("distance_mm", self.distance_m * 1e3, -1000, 1000, "mm")
        _check_range("magnification", self.magnification, 0.01, 1000)
        _check_range("medium_index", self.medium_index, 1, 4)
        if self.numerical_aperture is not None:
            _check_range("numerical_aperture", self.numerical_aperture, 0.001, 1.7)
        self._check_thickness_range()
        self._check_sensor()
        if self.source_distance_m is not None:
            _check_range("source_distance_mm", self.source_distance_m * 1e3, 0.01, 1e6, "mm")
            self.beam_magnification(self.distance_m)
        if self.optics:
            self.optics.check(len(self.wavelengths_m))

    def _check_lasers(self) -> None:
        count = len(self.wavelengths_m)
        if count not in (1, 2):
            raise InputError(f"wavelengths_nm must hold one or two wavelengths, not {count}.")
        for wavelength_m in self.wavelengths_m:
            _check_range("wavelengths_nm", wavelength_m * 1e9, 200, 2500, "nm")
        if count == 2 and abs(self.wavelengths_m[0] - self.wavelengths_m[1]) < 0.1e-9:
            raise InputError("wavelengths_nm holds the same wavelength twice; give it once.")
        if len(self.reference_ratio) not in (0, count):
            raise InputError(f"reference_ratio must hold one value per wavelength, which makes {count}.")
        for ratio in self.reference_ratio:
            _check_range("reference_ratio", ratio, 0, 100)

    def _check_thickness_range(self) -> None:
        if self.thickness_range_m is None:
            return
        ends_nm = [end_m * 1e9 for end_m in self.thickness_range_m]
        if len(ends_nm) != 2 or not ends_nm[0] < ends_nm[1]:
            raise InputError("thickness_range_nm must be two numbers, the lower one first.")
        width_nm, widest_nm = ends_nm[1] - ends_nm[0], self.unambiguous_m * 1e9
        if width_nm < 10:
            raise InputError(f"thickness_range_nm is only {width_nm:g} nm wide; check its unit.")
        if width_nm > 1.05 * widest_nm:  # room for rounding by hand
            raise InputError(
                f"thickness_range_nm is {width_nm:g} nm wide, "
                f"but this rig tells steps apart over only {widest_nm:.0f} nm."
            )

    def _check_sensor(self) -> None:
        if self.bayer_pattern not in (None, *BAYER_PATTERNS):
            raise InputError(
                f"bayer_pattern is {self.bayer_pattern!r}, but must be one of {', '.join(BAYER_PATTERNS)}."
            )
        if self.bit_depth is not None:
            _check_range("bit_depth", self.bit_depth, 8, 32)
        if self.crosstalk is None:
            return
        if [len(row) for row in self.crosstalk] != [3] * len(self.wavelengths_m):
            raise InputError("crosstalk must hold one row per wavelength, each with R, G and B.")
        for row in self.crosstalk:
            # A measured response may fall a little below zero.
            if not (all(map(math.isfinite, row)) and max(row) > 0 and min(row) >= -0.1 * max(row)):
                raise InputError(f"crosstalk holds the row {list(row)}, but responses must be positive.")
        directions = [[value / math.hypot(*row) for value in row] for row in self.crosstalk]
        if len(directions) == 2 and math.dist(*directions) < 0.02:
            raise InputError("crosstalk gives both lasers the same colour, so they cannot be told apart.")

    def check_fringes(self, shape: tuple[int, int]) -> None:
        """Refuse optics that cannot make a usable hologram on a sensor of (rows, columns).

        Building a rig does not check this, since a focus scan passes through zero distance.
        """
        given = f"distance_mm = {self.distance_m * 1e3:g} and camera_pixel_um = {self.sensor_pitch_m * 1e6:g}"
        wavelength_m = max(self.wavelengths_m) / self.medium_index
        distance_m = abs(self.collimated_m(self.distance_m))
        sine = min(1.0, wavelength_m / (2 * self.sensor_pitch_m))
        if self.numerical_aperture is not None:
            sine = min(sine, self.numerical_aperture / (self.total_magnification * self.medium_index))
            given = f"numerical_aperture = {self.numerical_aperture:g}, {given}"
        defocus_rad = 2 * math.pi * distance_m / wavelength_m * (1 - math.sqrt(1 - sine**2))
        if defocus_rad < LEAST_DEFOCUS_RAD:
            raise InputError(f"With {given} the light hardly diffracts at all; check their units.")
        first_ring_px = 2 * math.sqrt(wavelength_m * distance_m) / self.sensor_pitch_m
        if first_ring_px > max(shape):
            raise InputError(
                f"With {given} the first fringe is {first_ring_px:.0f} pixels across, "
                f"wider than the {shape[1]} × {shape[0]} frame; check their units."
            )

    def beam_magnification(self, distance_m: float) -> float:
        """Return how much a diverging beam has widened the picture at this distance."""
        if self.source_distance_m is None:
            return 1.0
        widening = 1 + distance_m / (self.source_distance_m * self.magnification**2)
        if widening < 0.1:
            raise InputError(
                f"At {distance_m * 1e3:g} mm the sensor would lie at or before the source; "
                "check source_distance_mm."
            )
        return widening

    def collimated_m(self, distance_m: float) -> float:
        """Return the distance over which a collimated beam makes the same fringes (Fresnel scaling)."""
        return distance_m * self.beam_magnification(distance_m)

    def uncollimated_m(self, collimated_m: float) -> float:
        """The inverse of `collimated_m`."""
        if self.source_distance_m is None:
            return collimated_m
        share = collimated_m / (self.source_distance_m * self.magnification**2)
        return 2 * collimated_m / (1 + math.sqrt(max(1 + 4 * share, 0)))

    @property
    def total_magnification(self) -> float:
        return self.magnification * self.beam_magnification(self.distance_m)

    @property
    def sample_pitch_m(self) -> float:
        return self.sensor_pitch_m / self.total_magnification

    @property
    def has_arm(self) -> bool:
        return any(self.reference_ratio)

    @property
    def unambiguous_m(self) -> float:
        """The range of optical thickness over which a step edge has one reading."""
        if len(self.wavelengths_m) == 1:
            return self.wavelengths_m[0]
        return beat_wavelength_m(*self.wavelengths_m)

    @property
    def step_range_m(self) -> tuple[float, float]:
        """The range assumed for step edges: by default from -200 nm, or centred on zero for one colour."""
        if self.thickness_range_m is not None:
            return self.thickness_range_m
        width_m = self.unambiguous_m
        lowest_m = -width_m / 2 if len(self.wavelengths_m) == 1 else -min(200e-9, width_m / 4)
        return lowest_m, lowest_m + width_m

    @property
    def metres_per_rad(self) -> float:
        """The optical thickness that delays the longest wavelength by one radian."""
        return max(self.wavelengths_m) / (2 * math.pi)

    @property
    def step_range_rad(self) -> tuple[float, float]:
        lowest_m, highest_m = self.step_range_m
        return lowest_m / self.metres_per_rad, highest_m / self.metres_per_rad
