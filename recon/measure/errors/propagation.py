"""Carry a result's error model, through the levelling, to any quantity whose sensitivity is known."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recon.measure.errors.sensitivity import Sensitivity, interpolated
from recon.measure.filters import Band
from recon.measure.levelling import Form
from recon.result import Map
from recon.uncertainty import ErrorModel

Values = NDArray[np.float64]
_NM = np.float32(1e9)
"""The sums are in nm, since squares of small weights times metres are too small for float32."""
_MOST_PROBES = 4000
"""Pixels, which are enough for the mean of a variance over a zone."""
_MAP_CELLS = 160
"""Along each side, for the smooth part of a levelled map's uncertainty."""
_LARGEST_FACTORED_PX = 256
"""Up to this side, two products of matrices are quicker than a convolution."""


class _LevellingErrors(NamedTuple):
    """The errors of the coefficients that levelling fits."""

    modes_nm: Values
    """(term, mode): what each mode adds to them."""
    covariance_nm2: Values
    """(term, term), from the local error."""
    inverse: Values
    """(term, term), of the fit's normal matrix."""
    shared_nm2: Map
    """(y, x): the covariance of each pixel's local error with the sum of those of the fitted pixels."""


@dataclass(frozen=True, eq=False)
class Propagation:
    """For weights w: variance = (scale·w·L)² + Σ (w·mode)² + wᵀCw, where C is the local covariance.

    Levelling subtracts a linear function of the pixels in its zones, which so become part of every w.
    """

    model: ErrorModel
    thickness_m: Map
    """(y, x), after levelling, untrusted pixels included."""
    trusted: NDArray[np.bool_]
    form: Form | None = None
    """What levelling has removed."""

    def standard_m(self, change: Sensitivity, scatter_m2: Values | float = 0) -> Values:
        """Return the standard uncertainty of each quantity."""
        return self.budget_m(change, scatter_m2)[0]

    def budget_m(self, change: Sensitivity, scatter_m2: Values | float = 0) -> tuple[Values, Values]:
        """Return each quantity's standard uncertainty, and the (quantity, cause) errors that others share.

        The first cause is the scale, and the rest are the modes.
        `scatter_m2` is the variance that a fit's residual shows. That residual holds the local error too,
        so it takes that error's place where it shows more, and is not added to it.
        """
        local_nm, thickness_nm = map(change.sampled, self._trusted_nm)
        modes_nm, levelling_nm2 = self._smooth_errors(change)
        shared_nm = np.hstack([self.model.scale * change.response(thickness_nm[None]), modes_nm])
        local_nm2 = self._local_nm2(change, local_nm) + levelling_nm2
        local_nm2 = np.maximum(local_nm2, np.maximum(scatter_m2, 0) * _NM**2)
        return np.sqrt(np.square(shared_nm).sum(axis=1) + local_nm2) / _NM, shared_nm / _NM

    def filtered(self, band: Band) -> "Propagation":
        """Return the errors that are left in a map that has passed these filters."""
        model, (cells, rows) = self.model, (self.model.modes_m.shape[1], len(self.trusted))
        everywhere = np.ones(model.modes_m.shape[1:], bool)
        modes_m = [band.times(cells / rows).passed(one, everywhere) for one in model.modes_m]
        model = replace(
            model,
            modes_m=np.array(modes_m, np.float32).reshape(model.modes_m.shape),
            local_m=model.local_m * np.float32(band.noise_gain(model.correlation_px)),
        )
        return replace(self, model=model)

    def noise_share(
        self, rows: NDArray[np.intp], columns: NDArray[np.intp], rms_m: float, *, curved: bool = False
    ) -> float:
        """Return the share of an RMS about a plane, or a `curved` cap, that errors alone account for.

        They only ever add to a roughness, which no first-order sensitivity shows.
        """
        rows, columns = (at[:: 1 + len(at) // _MOST_PROBES] for at in (rows, columns))
        x, y = columns - columns.mean(), rows - rows.mean()
        form = np.stack([np.ones_like(x), x, y, curved * (x**2 + y**2)], axis=1)
        modes_m = self._modes_at(columns.astype(np.float32), rows.astype(np.float32)).T
        rough_m = modes_m - form @ (np.linalg.pinv(form) @ modes_m)
        noise_m2 = np.mean(
            np.square(self.model.local_m[rows, columns], dtype=float) + np.sum(rough_m**2, axis=1)
        )
        return 1 - math.sqrt(1 - noise_m2 / rms_m**2) if rms_m**2 > noise_m2 else 1.0

    @cached_property
    def map_m(self) -> Map:
        """(y, x): the standard uncertainty of each pixel of the levelled map."""
        cells = [min(side, _MAP_CELLS) for side in self.trusted.shape]
        centres = (
            (np.arange(count, dtype=np.float32) + 0.5) * (side / count) - 0.5
            for count, side in zip(cells, self.trusted.shape, strict=True)
        )
        y, x = (at.reshape(-1, 1, 1) for at in np.meshgrid(*centres, indexing="ij"))
        modes_nm, levelling_nm2 = self._smooth_errors(Sensitivity(np.ones_like(x), x, y))
        smooth_nm2 = np.square(modes_nm).sum(axis=1) + levelling_nm2
        smooth_m = np.sqrt(np.maximum(smooth_nm2, 0)).astype(np.float32) / _NM
        return replace(self.model, modes_m=smooth_m.reshape(1, *cells)).standard_m(self.thickness_m)

    @cached_property
    def _trusted_nm(self) -> list[Map]:
        """The local error and the thickness; zero where untrusted, since there they may be anything."""
        return [np.where(self.trusted, one * _NM, 0) for one in (self.model.local_m, self.thickness_m)]

    def _modes_at(self, x: Map, y: Map) -> Map:
        """Return (mode, *x.shape) in metres, before levelling."""
        (cells_y, cells_x), (rows, columns) = self.model.modes_m.shape[1:], self.trusted.shape
        return interpolated(
            self.model.modes_m, (x + 0.5) * (cells_x / columns) - 0.5, (y + 0.5) * (cells_y / rows) - 0.5
        )

    def _modes_nm(self, change: Sensitivity) -> Values:
        """Return (quantity, mode), before levelling."""
        if change.window is None:
            change = change.coarse()
            return change.response(self._modes_at(change.x, change.y)) * _NM
        # The weights are carried to the modes' cells, which are fewer than the pixels.
        (rows, down), (columns, across) = (
            _cells_under(along.start, along.stop, pixels, cells)
            for along, pixels, cells in zip(
                change.window, self.trusted.shape, self.model.modes_m.shape[1:], strict=True
            )
        )
        weights = (down.T @ change.weights @ across).reshape(len(change.weights), -1)
        modes_nm = self.model.modes_m[:, rows, columns].reshape(-1, weights.shape[1]) * _NM
        return np.asarray(weights @ modes_nm.T, float)

    def _local_nm2(self, change: Sensitivity, local_nm: Map) -> Values:
        noise_nm = change.weights * local_nm
        if change.window and max(noise_nm.shape[1:]) <= _LARGEST_FACTORED_PX:
            down, across = (_correlation_root(side, self.model.correlation_px) for side in noise_nm.shape[1:])
            return np.asarray(np.square(down.T @ (noise_nm @ across)).sum((1, 2)), float)
        smoothing = 0.0 if change.window else _smoothing(change)
        return np.asarray((noise_nm * self._correlate(noise_nm, smoothing)).sum((1, 2), dtype=float))

    def _correlate(self, values: Map, smoothing: float = 0.0) -> Map:
        """Multiply each (row, column) grid of values by the local error's matrix of correlations."""
        import cv2

        kernel = np.convolve(
            _correlations(self.model.correlation_px), [smoothing, 1 - 2 * smoothing, smoothing]
        )
        if values.shape[1] == 1:  # the many points of a profile, in one call
            across = kernel[[len(kernel) // 2]]
            found = cv2.sepFilter2D(values[:, 0], -1, kernel, across, borderType=cv2.BORDER_CONSTANT)
            return np.asarray(found[:, None])
        return np.stack(
            [cv2.sepFilter2D(one, -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT) for one in values]
        )

    def _form_response(self, change: Sensitivity) -> Values:
        """Return (quantity, term): how far each term of the levelling's form moves each quantity."""
        assert self.form is not None
        if change.window is None:
            coarse = change.coarse()
            return coarse.response(self.form.terms(coarse.x, coarse.y))
        down, across = self.form.along(0, change.y[0, :, 0]), self.form.along(1, change.x[0, 0])
        in_y, in_x = self.form.degrees
        return np.asarray((down @ change.weights @ across.T)[:, in_y, in_x])

    def _smooth_errors(self, change: Sensitivity) -> tuple[Values, Values]:
        """Return the levelled modes in nm, and what levelling adds to the variance of the local error."""
        modes_nm = self._modes_nm(change)
        if self.form is None:
            return modes_nm, np.zeros(len(modes_nm))
        errors, removed = self._levelling_errors, self._form_response(change)
        shared_nm2 = change.weights * change.sampled(errors.shared_nm2)
        common_nm2 = self._form_response(replace(change, weights=shared_nm2)) @ errors.inverse
        added_nm2 = ((removed @ errors.covariance_nm2 - 2 * common_nm2) * removed).sum(axis=1)
        return modes_nm - removed @ errors.modes_nm, added_nm2

    @cached_property
    def _levelling_errors(self) -> _LevellingErrors:
        """The form's terms are taken to be constant over the reach of the local error's correlation."""
        assert self.form is not None
        rows, columns = self.form.pixels
        terms = self.form.terms(columns, rows)
        inverse = np.asarray(np.linalg.inv(terms @ terms.T), float)
        x, y = (at.astype(np.float32)[None, None] for at in (columns, rows))
        coefficients = Sensitivity((inverse @ terms).astype(np.float32)[:, None], x, y)
        local_nm = self._trusted_nm[0]
        fitted_nm = np.zeros_like(local_nm)
        fitted_nm[rows, columns] = local_nm[rows, columns]
        shared_nm2 = local_nm * self._correlate(fitted_nm[None])[0]
        covariance_nm2 = inverse @ ((terms * shared_nm2[rows, columns]) @ terms.T) @ inverse
        modes_nm = coefficients.response(self._modes_at(x, y)) * _NM
        return _LevellingErrors(modes_nm, covariance_nm2, inverse, shared_nm2)


def _correlations(correlation_px: float) -> Values:
    """Return the local error's correlation along one axis, at each lag from far left to far right."""
    sigma = max(correlation_px, 1e-3)
    blur = np.exp(-0.5 * (np.arange(-math.ceil(3 * sigma), math.ceil(3 * sigma) + 1) / sigma) ** 2)
    return np.asarray(np.convolve(blur, blur) / (blur @ blur))


@lru_cache(_LARGEST_FACTORED_PX)
def _correlation_root(side: int, correlation_px: float) -> Map:
    """Return F, with as few columns as will do, such that F·Fᵀ correlates so many pixels in a row."""
    lags = np.pad(_correlations(correlation_px), side)
    powers, patterns = np.linalg.eigh(lags[len(lags) // 2 + np.arange(side) - np.arange(side)[:, None]])
    kept = powers > 1e-4 * powers[-1]
    return np.asarray(patterns[:, kept] * np.sqrt(powers[kept]), np.float32)


def _cells_under(start: int, stop: int, pixels: int, cells: int) -> tuple[slice, Map]:
    """Return the modes' cells that a run of pixels is interpolated from, and the (pixel, cell) shares."""
    at = ((np.arange(start, stop) + 0.5) * (cells / pixels) - 0.5).clip(0, cells - 1)
    under = slice(math.floor(at[0]), math.ceil(at[-1]) + 1)
    return under, np.maximum(1 - abs(at[:, None] - np.arange(under.start, under.stop)), 0, dtype=np.float32)


def _smoothing(change: Sensitivity) -> float:
    """Return the mean of f·(1 − f), by which interpolating at a fraction f of a pixel blends the noise."""
    fractions = np.concatenate([at.ravel()[:: 1 + at.size // 1000] for at in (change.x, change.y)]) % 1
    return float(np.mean(fractions * (1 - fractions)))
