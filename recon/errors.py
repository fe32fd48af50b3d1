"""Errors whose message is written for the operator."""


class DuoHoloError(Exception):
    """Something the operator can put right. The message is one plain sentence that names the cause."""


class InputError(DuoHoloError, ValueError):
    """A file, frame or setting that cannot be used."""
