"""The rig in use, as signals."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from app.calibration.conditions import conditions_of
from app.calibration.record import now
from app.instrument import Instrument
from app.profiles import Profile, profile_names, remember_profile, save_profile
from app.qt.bridge import newest, watch
from app.qt.errors import show_error
from app.qt.widgets.units import format_duration
from app.work.station import Station
from drivers.errors import DeviceError, Stopped
from recon.errors import DuoHoloError

T = TypeVar("T")
_log = logging.getLogger(__name__)


class RigInUse(QObject):
    replaced = Signal()
    """Another instrument has taken the place of the last."""
    recalibrated = Signal()
    changed = Signal()
    """A reading, a connection or `busy` has changed."""
    noted = Signal(str)
    stopped = Signal()

    def __init__(self, profile: Profile, parent: QObject) -> None:
        super().__init__(parent)
        self.busy: set[str] = set()
        """What is under way: `exposure`, `distances`, `time-lapse` or `wizard`."""
        self._keeper = ThreadPoolExecutor(1, "profiles")
        self._announce = newest(self, lambda: self.changed.emit())
        self.station = self._make_station(profile)
        self.instrument.connect()

    @property
    def instrument(self) -> Instrument:
        return self.station.instrument

    @property
    def profile(self) -> Profile:
        return self.station.profile

    def background_state(self) -> tuple[str, list[str]]:
        """Return the background's age in words, and the reasons not to rely on it."""
        calibration = self.profile.calibration
        try:
            stale = calibration.stale(conditions_of(self.instrument))
        except DeviceError:
            stale = []
        if calibration.background is None:
            return "None yet", stale
        age_s = (now() - calibration.background.time).total_seconds()
        return ("Just recorded" if age_s < 90 else f"{format_duration(age_s)} old"), stale

    def stop(self) -> None:
        """Stop the stage, and whatever was going to move it next."""
        self.stopped.emit()
        self.station.stop()

    def set_busy(self, task: str, busy: bool) -> None:
        (self.busy.add if busy else self.busy.discard)(task)
        self.changed.emit()

    def command(
        self,
        future: Future[T],
        on_result: Callable[[T], object] | None = None,
        on_failure: Callable[[], object] = lambda: None,
        *,
        task: str | None = None,
    ) -> None:
        """Follow a device's command. Being stopped by the operator is no error."""

        def failed(error: BaseException) -> None:
            on_failure()
            if isinstance(error, Stopped):
                self.noted.emit(str(error))
            else:
                show_error(None, error)

        if task:
            self.set_busy(task, True)
            watch(self, future, lambda _: self.set_busy(task, False), lambda _: self.set_busy(task, False))
        watch(self, future, on_result, failed)

    def use(self, profile: Profile) -> None:
        """Close the devices and open those of another profile, or of this one with other devices."""
        old, self.station = self.station, self._make_station(profile)
        new = self.station

        def hand_over() -> None:
            self._retire(old, keep=old.profile.name != profile.name)
            new.instrument.connect()
            save_profile(profile)
            remember_profile(profile.name)

        watch(self, self._keeper.submit(hand_over), lambda _: self.recalibrated.emit())
        self.replaced.emit()
        self.changed.emit()

    def amend(self, profile: Profile) -> None:
        """Take and save new optics or a new calibration for the devices that are open."""
        self.station.profile = profile
        watch(self, self._keeper.submit(save_profile, profile))
        self.recalibrated.emit()
        self.changed.emit()

    def after_saving(self, function: Callable[[], T]) -> Future[T]:
        """Read or delete profiles off the GUI thread, once every save asked for so far is done."""
        return self._keeper.submit(function)

    def close(self) -> None:
        self._keeper.shutdown()
        self._retire(self.station, keep=True)

    def _make_station(self, profile: Profile) -> Station:
        station = Station(profile)
        station.instrument.subscribe(self._announce)
        return station

    @staticmethod
    def _retire(station: Station, keep: bool) -> None:
        station.close()
        try:
            changed = station.instrument.devices != station.profile.devices
            if keep and changed and station.profile.name in profile_names():
                save_profile(station.profile_as_set())
        except DuoHoloError as error:
            _log.warning("The exposure and laser powers were not kept. %s", error)
