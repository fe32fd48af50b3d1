"""One sentence for each failure that is no fault of the program's."""

from recon.compute.exhaustion import is_out_of_memory
from recon.errors import DuoHoloError


def sentence_for(error: BaseException) -> str | None:
    """None for an error that is unexpected, and so worth its traceback."""
    if isinstance(error, DuoHoloError):
        return str(error)
    if is_out_of_memory(error):
        return "The computer ran out of memory. Choose a smaller region, or close other programs."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else f"{error.strerror}."
    return None
