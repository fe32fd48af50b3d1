"""Model-labelled centres of the red cells in two crops of the real `blood` frame.

They were read from the reconstructed intensity. Platelets and specks are not labelled.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

CROPS = {
    (0, 260, 210, 210): """
        3,271 45,269 65,270 75,267 63,278 122,279 113,288 138,276 145,274 140,282 170,281 173,288 188,261
        187,268 198,291 28,291 36,291 37,301 67,299 83,293 130,300 160,301 175,309 173,317 4,305 6,312 20,308
        24,315 33,317 11,323 68,317 102,315 109,318 154,324 159,330 54,329 36,338 37,349 152,338 177,338
        159,348 166,348 163,357 198,348 193,352 187,356 189,368 119,348 123,356 130,354 103,356 11,362 27,359
        74,367 71,377 37,377 165,371 57,386 107,383 101,389 99,395 82,396 159,390 176,385 196,387 204,381
        161,401 176,399 180,407 190,405 198,412 30,403 26,408 39,405 54,406 63,403 9,413 16,413 122,408
        124,416 126,422 107,413 100,418 101,426 137,430 167,425 183,433 194,438 200,442 46,431 4,435 44,446
        53,445 15,451 17,462 120,453 139,447 153,456 175,459 206,460 0,337 0,446 209,391
    """,
    (270, 0, 210, 210): """
        310,6 363,2 313,34 279,51 469,50 319,69 407,72 309,82 297,84 291,87 368,89 358,106 450,104 302,111
        331,110 326,114 428,111 443,117 396,127 303,131 344,131 450,135 381,141 419,149 461,149 427,161
        447,162 281,181 278,188 302,179 358,177 366,179 355,182 450,189 457,198 286,208 296,204 322,202
        364,204
    """,
}
RADIUS_PX = 4


def counts(census):
    """Yield for each crop how many cells are labelled, how many were found, and how many of those match."""
    for (x, y, width, height), text in CROPS.items():
        labelled = np.array([pair.split(",") for pair in text.split()], float)
        found = np.array([(one.x_px, one.y_px) for one in census.objects])
        found = found[((found >= (x - 0.5, y - 0.5)) & (found < (x + width - 0.5, y + height - 0.5))).all(1)]
        apart = np.linalg.norm(labelled[:, None] - found, axis=-1) > RADIUS_PX
        yield len(labelled), len(found), int((~apart[linear_sum_assignment(apart)]).sum())
