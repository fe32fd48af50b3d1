"""The optics and the sensor that a hologram was recorded with."""

from dataclasses import dataclass

BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")


def beat_wavelength_m(first_m: float, second_m: float) -> float:
    """Return the range of optical thickness that two wavelengths tell apart (DIDH-Net, Eq. 2)."""
    return first_m * second_m / abs(first_m - second_m)


@dataclass(frozen=True)
class Rig:
    """Per-wavelength fields follow the order of `wavelengths_m`, which may be either way round."""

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
    """Where sheer steps are taken to lie; see `step_range_m` for the default."""
    bayer_pattern: str | None = None
    bit_depth: int | None = None
    crosstalk: tuple[tuple[float, float, float], ...] | None = None
    """The R, G and B response to each laser."""

    @property
    def sample_pitch_m(self) -> float:
        return self.sensor_pitch_m / self.magnification

    @property
    def has_arm(self) -> bool:
        return any(self.reference_ratio)

    @property
    def unambiguous_m(self) -> float:
        """The range of optical thickness over which a sheer step has one reading."""
        if len(self.wavelengths_m) == 1:
            return self.wavelengths_m[0]
        return beat_wavelength_m(*self.wavelengths_m)

    @property
    def step_range_m(self) -> tuple[float, float]:
        """The range assumed for sheer steps: by default from -200 nm, or centred on zero for one colour."""
        if self.thickness_range_m is not None:
            return self.thickness_range_m
        width_m = self.unambiguous_m
        lowest_m = -width_m / 2 if len(self.wavelengths_m) == 1 else -min(200e-9, width_m / 4)
        return lowest_m, lowest_m + width_m
