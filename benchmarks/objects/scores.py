"""How the tracks and the lenses that were found compare with the truth."""

from collections import defaultdict

import numpy as np

from recon.measure.surface import Material


def track_scores(series, tracks, pitch_m):
    """Return the share of whole tracks, each mass's relative error, and each constant cell's variation.

    A track is whole if it follows that cell alone through all its frames, and has the right parent.
    """
    numbers, errors, constant = defaultdict(list), [], defaultdict(list)
    for cells, frame in zip(series, tracks.frames, strict=True):
        for cell in cells:
            apart = [np.hypot(one.x_px - cell.x, one.y_px - cell.y) for one in frame.cells]
            if not apart or min(apart) > cell.radius / 2:
                numbers[cell.name, cell.parent].append(0)
                continue
            found = frame.cells[np.argmin(apart)]
            numbers[cell.name, cell.parent].append(frame.tracks[np.argmin(apart)])
            if not found.flags:
                errors.append(
                    found["dry mass"].value * Material().increment_m3_per_kg / cell.volume / pitch_m**2 - 1
                )
                if not cell.grows:
                    constant[cell.name].append(errors[-1])
    last = {name: seen[-1] for (name, _), seen in numbers.items()}
    whole = [
        seen[0] > 0
        and set(seen) == {seen[0]}
        and len(tracks.tracks[seen[0] - 1].sightings) == len(seen)
        and tracks.parents[seen[0] - 1] == last.get(parent)
        for (_, parent), seen in numbers.items()
    ]
    return np.mean(whole), np.array(errors), np.array([np.std(one) for one in constant.values()])


def sag_errors(array, census):
    """Return each whole lens's relative error of sag, the odd one first; NaN for one without a sag."""
    errors = np.full(len(array.whole), np.nan)
    for index, centre in enumerate(array.whole):
        lens = census.at(centre.real, centre.imag)
        if lens and not lens.flags:
            errors[index] = lens["optical_sag_nm"].value / array.sag_m / (1 if index else array.odd) - 1
    return errors
