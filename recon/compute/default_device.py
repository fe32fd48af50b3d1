"""The device for work that names none, such as the preview and calibration. This does not import torch."""

_name: str | None = None


def set_default_device(name: str | None) -> None:
    """None takes the GPU when there is one that works."""
    global _name
    _name = name


def default_device() -> str | None:
    return _name
