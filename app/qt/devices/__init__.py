"""The dialog in which a rig's devices are chosen."""

from app.qt.devices.dialog import DeviceDialog

__all__ = ["DeviceDialog"]
