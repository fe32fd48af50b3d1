"""Where a frame that is measured alone stands in its time-lapse."""

from dataclasses import replace

from recon.files.capture_file import SERIES_RECORD, captures_in, first_solved, read_contents
from recon.files.studies import SavedStudy, in_order
from recon.measure.study import Study


def in_its_time_lapse(study: Study) -> Study:
    """Give a frame the place and time that it has in the table of its folder. Any other stays as it is."""
    if study.place or not isinstance(study, SavedStudy) or not (study.path.parent / SERIES_RECORD).is_file():
        return study
    if study.path not in (frames := in_order(captures_in(study.path.parent))):
        return study
    start = read_contents(first_solved(study.path.parent)).time
    return replace(study, place=frames.index(study.path) + 1, elapsed_s=study.seconds_since(start))
