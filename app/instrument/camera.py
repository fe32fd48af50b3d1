"""The camera's thread. Between commands it keeps the newest frame for the live view."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace

from app.instrument.laser import LaserOwner
from app.instrument.owner import Order, Owner
from app.instrument.stage import StageOwner
from drivers.connect import open_camera
from drivers.errors import DeviceError, Stopped
from drivers.protocols import Camera, CameraInfo, StageStatus
from drivers.setup import CameraSetup
from drivers.simulated import Bench
from recon.capture import Frame
from recon.settings import Region


class CameraOwner(Owner[Camera]):
    """A setting's future gives the `CameraInfo` read back. `info` is None while there is no connection."""

    def __init__(
        self,
        setup: CameraSetup,
        bench: Bench | None,
        order: Order,
        notify: Callable[[], None],
        stage: StageOwner | None,
        lasers: Sequence[LaserOwner],
    ) -> None:
        super().__init__("Camera", order, notify)
        self.setup, self._bench, self._stage, self._lasers = setup, bench, stage, lasers
        self.info: CameraInfo | None = None
        self.latest: Frame | None = None
        """The newest frame. It outlasts a lost connection, and numbers go on counting after one."""
        self._serial = setup.serial  # once known, no other camera can take its place
        self._arrival = threading.Condition()
        self.live = True

    @property
    def live(self) -> bool:
        """Whether frames are taken unasked, for `latest`."""
        return self.poll_interval_s == 0

    @live.setter
    def live(self, live: bool) -> None:
        self.poll_interval_s = 0.0 if live else 0.1

    def newer_than(self, number: int | None, timeout_s: float) -> Frame | None:
        """Wait for the newest frame to be another than frame `number`; None if the time runs out."""
        with self._arrival:
            arrived = self._arrival.wait_for(lambda: self.latest and self.latest.number != number, timeout_s)
            return self.latest if arrived else None

    def fresh_frame(self) -> Future[Frame]:
        """Ask for a frame exposed after every move, setting and laser switch asked for so far has settled."""
        offs = self._times_switched_off()
        with self._order.lock:
            future = self._submit(lambda camera: self._take(camera, offs), tuple(self._order.changes))
            return self._order.add(self._order.frames, future)

    def fresh_frames(self, count: int) -> Future[tuple[Frame, ...]]:
        """As `fresh_frame`, for several frames of one unchanged scene."""
        offs = self._times_switched_off()

        def work(camera: Camera) -> tuple[Frame, ...]:
            return tuple(self._take(camera, offs, fresh=index == 0) for index in range(count))

        with self._order.lock:
            return self._order.add(self._order.frames, self._submit(work, tuple(self._order.changes)))

    def set_exposure(self, exposure_s: float) -> Future[CameraInfo]:
        def work(camera: Camera) -> CameraInfo:
            camera.set_exposure(exposure_s)
            return self._remember(camera, replace(self.setup, exposure_s=camera.info.exposure_s))

        return self._submit(work)

    def set_gain(self, gain_db: float) -> Future[CameraInfo]:
        def work(camera: Camera) -> CameraInfo:
            camera.set_gain(gain_db)
            return self._remember(camera, replace(self.setup, gain_db=camera.info.gain_db))

        return self._submit(work)

    def set_region(self, region: Region | None) -> Future[CameraInfo]:
        def work(camera: Camera) -> CameraInfo:
            camera.set_region(region)
            return self._remember(camera, replace(self.setup, region=region and camera.info.region))

        return self._submit(work)

    def _remember(self, camera: Camera, setup: CameraSetup) -> CameraInfo:
        """Keep the settings for a reconnection and for the rig's profile."""
        self.setup, self.info = setup, camera.info
        return camera.info

    def _times_switched_off(self) -> int:
        return sum(laser.times_switched_off for laser in self._lasers)

    def _stage_status(self) -> StageStatus:
        return (self._stage and self._stage.status) or StageStatus(None, moving=False)

    def _take(self, camera: Camera, offs: int, *, fresh: bool = True) -> Frame:
        if self._closing:
            raise Stopped("The instrument has been closed.")
        before = self._stage_status()
        tolerance_m = info.tolerance_m if (info := self._stage and self._stage.info) else 0.0
        frame = self._grab(camera, fresh=fresh)
        if self._stage and not self._closing:
            self._stage.refresh()
        after = self._stage_status()
        if (
            before.moving
            or after.moving
            or abs((before.position_m or 0) - (after.position_m or 0)) > tolerance_m
        ):
            raise DeviceError("The stage was moving during the exposure. Let it come to rest, and try again.")
        if self._times_switched_off() != offs:
            raise Stopped("A laser was switched off before the frame was taken.")
        return frame

    def _grab(self, camera: Camera, *, fresh: bool) -> Frame:
        frame = camera.grab(fresh=fresh)
        self.info = camera.info  # a frame may show the format to be another than the camera said
        frame.pixels.flags.writeable = False  # the view, the recording and the solver all hold this array
        with self._arrival:
            number = 1 + ((self.latest and self.latest.number) or 0)
            self.latest = frame = replace(
                frame, number=number, stage_position_m=self._stage_status().position_m
            )
            self._arrival.notify_all()
        return frame

    def _open(self) -> Camera:
        return open_camera(replace(self.setup, serial=self._serial), self._bench)

    def _describe(self, device: Camera) -> str:
        self._grab(device, fresh=True)  # it counts as connected only once a frame has come
        info = self._remember(device, replace(self.setup, exposure_s=device.info.exposure_s))
        self._serial = info.serial
        return " ".join(
            [info.model if self._bench else f"{info.model}, serial {info.serial}.", *info.warnings]
        )

    def _poll(self, device: Camera) -> None:
        if self.live:
            self._grab(device, fresh=False)

    def _forget(self) -> None:
        self.info = None
