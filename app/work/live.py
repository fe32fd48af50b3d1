"""The faster of the two live speeds: a thread that pictures the newest frame and drops the rest."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from app import pictures
from app.calibration.exposure import Level, levels
from app.calibration.focus_curve import fringe_contrast
from app.colours import laser_planes
from app.pictures import Picture, Refocuser
from app.work.station import Station
from recon.capture import Capture
from recon.settings import Region

_METER_INTERVAL_S = 0.2


@dataclass(frozen=True)
class Request:
    station: Station
    view: str
    """`raw`, `colours`, `spectrum`, `refocused`, or `thickness` for the preview beside the live solver."""
    region: Region | None = None
    offset_m: float = 0.0
    """Added to the frame's own distance when refocusing."""


@dataclass(frozen=True)
class Meters:
    levels: tuple[Level, ...]
    contrast: dict[float, float]
    """By wavelength."""


@dataclass(frozen=True)
class Update:
    request: Request
    capture: Capture
    pictures: list[Picture]
    meters: Meters | None
    problem: Exception | None = None


class LiveFeed:
    """Calls `on_update` on its own thread. It makes the next picture while the last is being drawn."""

    def __init__(
        self, on_update: Callable[[Update], object], on_error: Callable[[Exception], object]
    ) -> None:
        self._on_update, self._on_error = on_update, on_error
        self._request: Request | None = None
        self._changed = threading.Condition()
        self._closed = False
        self._refocuser: tuple[object, Refocuser] | None = None
        self._meters: tuple[float, Meters | None] = (0.0, None)
        self._thread = threading.Thread(target=self._serve, name="live view", daemon=True)
        self._thread.start()

    def ask(self, request: Request | None) -> None:
        """Say what to picture from now on; None rests."""
        with self._changed:
            self._request = request
            self._changed.notify()

    def close(self) -> None:
        self._closed = True
        self.ask(None)
        self._thread.join()

    def _serve(self) -> None:
        served, number = None, None
        while not self._closed:
            with self._changed:
                self._changed.wait_for(lambda: self._request or self._closed)
                request = self._request
            if request is None:
                continue
            try:
                capture = request.station.newest(number if request is served else None)
            except Exception as error:
                self._on_error(error)
                time.sleep(_METER_INTERVAL_S)
                continue
            if capture:
                served, number = request, capture.frames[0].number
                self._on_update(self._update(request, capture))

    def _update(self, request: Request, capture: Capture) -> Update:
        region = pictures.inside(request.region, capture.shape)
        meters = None
        try:
            meters = self._read_meters(capture, region)
            return Update(request, capture, self._pictures(request, capture, region), meters)
        except Exception as error:
            return Update(request, capture, [pictures.raw_picture(capture)], meters, error)

    def _read_meters(self, capture: Capture, region: Region | None) -> Meters | None:
        """Digits that change thirty times a second cannot be read."""
        read_s, meters = self._meters
        if time.monotonic() - read_s >= _METER_INTERVAL_S:
            rig = capture.rig
            contrast = fringe_contrast(pictures.centre_planes(capture, region))
            by_wavelength = dict(zip(rig.wavelengths_m, contrast, strict=True))
            meters = Meters(levels(capture.frames[0].pixels, rig), by_wavelength)
            self._meters = time.monotonic(), meters
        return meters

    def _pictures(self, request: Request, capture: Capture, region: Region | None) -> list[Picture]:
        if request.view == "raw":
            return [replace(pictures.raw_picture(capture), clipped=pictures.clipped_places(capture))]
        if request.view == "colours":
            # The background is not divided out, as that would hide the arm's own fringes.
            planes = laser_planes(capture.frames[0].pixels, capture.rig, capture.dark)
            clipped = pictures.clipped_places(capture)
            return [replace(one, clipped=clipped) for one in pictures.laser_pictures(planes, capture.rig)]
        if request.view == "spectrum":
            return pictures.spectrum_pictures(capture, region)
        info = request.station.instrument.camera.info
        made_for = request.station.profile, info and info.region, region
        if self._refocuser is None or self._refocuser[0] != made_for:
            self._refocuser = made_for, Refocuser(capture, region)
        distance_m = capture.distances_m[0] + request.offset_m
        names = ("intensity", "phase") if request.view == "refocused" else ("phase",)
        return self._refocuser[1].pictures(capture.frames[0].pixels, distance_m, *names)
