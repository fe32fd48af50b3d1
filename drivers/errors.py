"""What can go wrong with a device, in words for the operator."""

from recon.errors import DuoHoloError


class DeviceError(DuoHoloError):
    """The device refused or failed one request, and can take the next."""


class DeviceLost(DeviceError):
    """The device is unplugged or silent. It must be opened again."""


class LibraryMissing(DeviceError):
    """A vendor's library is not installed. The message says what to install."""


class OutOfTravel(DeviceError):
    """The target lies beyond the stage's limits. Nothing has moved."""


class NotHomed(DeviceError):
    """The stage does not know where it is. Nothing has moved."""


class Stopped(DeviceError):
    """The operator stopped the request before it was done."""
