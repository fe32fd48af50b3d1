"""pyueye's calls, whose return codes become errors here, and the list of cameras."""

from typing import Any, NamedTuple

from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError, DeviceLost, LibraryMissing

INSTALL_UEYE = (
    "uEye cameras need IDS's library: install the IDS Software Suite 4.96 (64-bit), "
    "or put its folder in PYUEYE_DLL_PATH."
)
LOST = "The connection to the camera was lost. Check its cable."


class Listing(NamedTuple):
    model: str
    serial: str
    device_id: int


def load() -> Any:
    return import_vendor("pyueye.ueye", INSTALL_UEYE)


def text(field: bytes) -> str:
    return field.decode("ascii", "replace").strip()


def list_cameras() -> list[Listing]:
    ueye = load()
    count = ueye.c_int()
    if ueye.is_GetNumberOfCameras(count) != ueye.IS_SUCCESS or count.value < 1:
        return []
    cameras = ueye.UEYE_CAMERA_LIST(ueye.UEYE_CAMERA_INFO * count.value)
    cameras.dwCount = count.value
    if ueye.is_GetCameraList(cameras) != ueye.IS_SUCCESS:
        raise DeviceError("The IDS library cannot list its cameras. Check that its service is running.")
    return [
        Listing(text(camera.FullModelName) or text(camera.Model), text(camera.SerNo), camera.dwDeviceID.value)
        for camera in cameras.uci[: cameras.dwCount.value]
    ]


class Handle:
    """One open camera. Function and constant names are those of the IDS manual."""

    def __init__(self, listing: Listing) -> None:
        self.ueye = ueye = load()
        self._handle = ueye.HIDS(listing.device_id | ueye.IS_USE_DEVICE_ID)
        if (code := ueye.is_InitCamera(self._handle, None)) != ueye.IS_SUCCESS:
            raise DeviceError(
                f"The camera cannot be opened (code {code}). Close any other program that uses it."
            )

    def ask(self, function: str, *arguments: Any) -> int:
        """Return what the function does: a code, or for some getters the value."""
        try:
            return int(getattr(self.ueye, function)(self._handle, *arguments))
        except NotImplementedError:
            raise LibraryMissing(
                f"The IDS library lacks {function}. Install version 4.96 or later."
            ) from None

    def call(self, function: str, *arguments: Any) -> None:
        self.check(function, self.ask(function, *arguments))

    def check(self, function: str, code: int) -> None:
        ueye = self.ueye
        if code in (ueye.IS_NO_SUCCESS, ueye.IS_INVALID_CAMERA_HANDLE, ueye.IS_IO_REQUEST_FAILED):
            raise DeviceLost(LOST)
        if code != ueye.IS_SUCCESS:
            raise DeviceError(f"The camera refused {function} with code {code}.")

    def command(self, function: str, command: int, parameter: Any) -> Any:
        """Call a function of the form (command, pointer, size), and return the parameter as it left it."""
        self.call(function, command, parameter, self.ueye.sizeof(parameter))
        return parameter

    def offers(self, function: str, *arguments: Any) -> bool:
        """Make a call that this model, or this version of the library, need not support."""
        try:
            return self.ask(function, *arguments) == int(self.ueye.IS_SUCCESS)
        except LibraryMissing:
            return False
