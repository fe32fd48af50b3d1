"""Stand-ins for the solver that other processes can import. They do not load torch."""

import os
from pathlib import Path

from tests.files.samples import make_result


def instant(capture, settings):
    return make_result(settings=settings, details={"process": os.getpid(), "frame": capture.frames[0].number})


def dies_once_on_frame_2(capture, settings):
    mark = Path(capture.notes)
    if capture.frames[0].number == 2 and not mark.exists():
        mark.write_text(str(os.getpid()))
        os._exit(9)
    return instant(capture, settings)
