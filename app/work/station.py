"""The rig in use: its profile, its open devices, and the captures that take several commands."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from app.calibration.conditions import conditions_of
from app.calibration.exposure import Exposure, set_exposure
from app.instrument import Instrument
from app.profiles import Profile, make_capture
from app.work import timelapse
from app.work.day import save_numbered
from app.work.exposing import set_as_for, unattended
from app.work.series import Plan, Series, read_series
from drivers.errors import DeviceError, OutOfTravel, Stopped
from recon.capture import Capture, Frame, Labels
from recon.files.capture_file import read_capture, write_capture


class Station:
    """Its commands return at once. None of them waits for a reconstruction."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.labels = Labels()
        """What each new capture is labelled with."""
        self.instrument = Instrument(profile.devices)
        self._commands = ThreadPoolExecutor(1, "station")
        self._recorder = ThreadPoolExecutor(1, "time-lapse")
        self._end_recording = threading.Event()
        self._stops = 0

    def profile_as_set(self) -> Profile:
        """Return the profile with today's exposure, gain and powers."""
        return self.profile.with_devices(self.instrument.devices)

    def to_capture(self, *frames: Frame) -> Capture:
        metadata = {"devices": self.instrument.record()}
        capture = make_capture(self.profile, frames, conditions_of(self.instrument), metadata=metadata)
        return replace(capture, labels=self.labels)

    def newest(self, after_number: int | None = None, timeout_s: float = 0.1) -> Capture | None:
        """Wait briefly for a live frame other than that one. It may have been exposed during a move."""
        frame = self.instrument.camera.newer_than(after_number, timeout_s)
        try:
            conditions = conditions_of(self.instrument)
        except DeviceError:
            time.sleep(timeout_s)
            return None
        if frame is None or frame.pixels.shape[:2] != (conditions.crop.height, conditions.crop.width):
            return None
        return make_capture(self.profile, [frame], conditions)

    def capture(self, day: Path) -> Future[Path]:
        """Save a frame that is exposed after every move asked for so far has settled."""
        frame = self.instrument.camera.fresh_frame()
        return self._commands.submit(lambda: save_numbered(day, self.to_capture(frame.result()))[0])

    def capture_distances(self, day: Path, count: int, step_m: float) -> Future[Path]:
        """Save frames from here and from further out of focus in one file, then bring the stage back.

        The file is saved again after each frame, so a stop or a crash keeps those that were taken.
        """
        stopped = self._stopped_since_now()
        return self._commands.submit(self._capture_distances, day, count, step_m, stopped)

    def set_exposure(self) -> Future[Exposure]:
        stopped = self._stopped_since_now()

        def work() -> Exposure:
            rig = self.profile.rig_under(conditions_of(self.instrument))
            return set_exposure(self.instrument, rig, stopped)

        return self._commands.submit(work)

    def record(self, day: Path, plan: Plan, on_tally: Callable[[timelapse.Tally], object]) -> Future[Series]:
        self._end_recording = stop = threading.Event()

        def work() -> Series:
            with unattended(self.instrument, self._take, plan, stop) as take:
                return timelapse.record(take, day, plan, stop, on_tally)

        return self._recorder.submit(work)

    def resume(self, folder: Path, on_tally: Callable[[timelapse.Tally], object]) -> Future[Series]:
        """Go on with a time-lapse that was stopped or killed, with the settings of its last frame."""
        self._end_recording = stop = threading.Event()

        def work() -> Series:
            series = read_series(folder)
            if series.frames and series.not_taken:
                set_as_for(self.instrument, read_capture(series.frames[-1]), series.plan)
            with unattended(self.instrument, self._take, series.plan, stop) as take:
                return timelapse.resume(take, series, stop, on_tally)

        return self._recorder.submit(work)

    def end_recording(self) -> None:
        self._end_recording.set()

    def stop(self) -> None:
        """Stop the stage, and whatever was going to move it next."""
        self._stops += 1
        self.instrument.stop()

    def close(self) -> None:
        self.end_recording()
        self._stops += 1
        self.instrument.close()
        self._commands.shutdown()
        self._recorder.shutdown()

    def _stopped_since_now(self) -> Callable[[], bool]:
        stops = self._stops
        return lambda: self._stops != stops

    def _take(self) -> Capture:
        return self.to_capture(self.instrument.camera.fresh_frame().result())

    def _capture_distances(self, day: Path, count: int, step_m: float, stopped: Callable[[], bool]) -> Path:
        stage, capture = self.instrument.stage, self._take()
        if stage is None:
            raise DeviceError(
                "Capturing at several distances needs a motorised stage, and this rig has none."
            )
        start_m, *others_m = self._positions_m(capture.frames[0], count, step_m)
        path, capture = save_numbered(day, capture)

        def move_to(position_m: float) -> None:
            if stopped():
                raise Stopped("The stage was stopped.")
            move = stage.move_to(position_m)
            if stopped():  # Stop came between the test and the command
                stage.stop()
            move.result()

        try:
            for position_m in others_m:
                move_to(position_m)
                capture = replace(capture, frames=capture.frames + self._take().frames)
                write_capture(path, capture, overwrite=True)
            move_to(start_m)
        except Stopped as error:
            raise Stopped(f"Stopped; {path.name} keeps {len(capture.frames)} of {count} frames.") from error
        return path

    def _positions_m(self, first: Frame, count: int, step_m: float) -> Sequence[float]:
        stage = self.instrument.stage
        info = stage.info if stage else None
        if info is None or first.stage_position_m is None or first.distance_m is None:
            raise DeviceError("The distances would be unknown: connect and home the stage, and calibrate it.")
        outward = self.profile.calibration.stage_sign * (1 if first.distance_m >= 0 else -1)
        positions_m = [first.stage_position_m + outward * step_m * index for index in range(count)]
        low_m, high_m = info.limits_m
        if not low_m <= positions_m[-1] <= high_m:
            raise OutOfTravel(
                f"The last frame would be at {positions_m[-1] * 1e3:.1f} mm, beyond this stage's travel "
                f"({low_m * 1e3:g} to {high_m * 1e3:g} mm). The stage has not moved."
            )
        return positions_m
