"""One sitting at the rig: a draft of the profile, the devices, and what the operator's hands have done."""

import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from app.calibration.conditions import conditions_of
from app.calibration.evidence import Evidence
from app.calibration.record import Finding, Reference
from app.instrument import Instrument
from app.instrument.stage import StageOwner
from app.profiles import Profile, save_profile
from drivers.errors import DeviceError, Stopped
from drivers.setup import laser_name
from recon.capture import Frame
from recon.rig import Rig

T = TypeVar("T")

BURST_FRAMES = 4
"""Frames are averaged a few at a time, so that stopping never waits for many."""
SAMPLES = {
    "clear": ("Put a thin, clear sample with sharp edges in view.", "etched"),
    "scale": ("Put a stage micrometer or another known length in view, and bring it into focus.", "target"),
    "none": ("Move the sample out of view, to a clean part of the slide.", "empty"),
}
"""What the operator is asked, and the sample that stands for it on the simulated rig."""


class Session:
    """Steps run on one thread and change only `profile`, a draft, until `save`. `stop` suits any thread.

    `ask` shows a request and returns once the operator has done it. `report` takes the share done, what is
    happening and the evidence so far.
    """

    def __init__(
        self,
        instrument: Instrument,
        profile: Profile,
        ask: Callable[[str], object] = lambda request: None,
        report: Callable[[float, str, Evidence | None], object] = lambda share, doing, evidence: None,
    ) -> None:
        self.instrument, self.profile = instrument, profile
        self.first_magnification = profile.rig.magnification
        self.last_try: tuple[Profile, Profile] | None = None
        """The draft before and after the magnification was last set, so that a correction loses nothing."""
        self._ask, self.report = ask, report
        self.stopping = threading.Event()
        self.sample_view: Reference | None = None
        """The clear sample as last seen, to notice when it has not been taken out."""
        self._lock = threading.Lock()
        self._by_hand: dict[str, object] = {"object": True}
        self._found_exposure_s = instrument.camera.setup.exposure_s
        self._found_lasers = {laser: laser.status for laser in instrument.lasers if laser.status}
        self._found_sample = instrument.bench.setup.sample if instrument.bench else ""

    @property
    def rig(self) -> Rig:
        return self.profile.rig_under(conditions_of(self.instrument))

    @property
    def stage(self) -> StageOwner:
        if self.instrument.stage is None:
            raise DeviceError("This rig has no motorised stage.")
        return self.instrument.stage

    def keep(self, step: str, finding: Finding, rig: Rig | None = None, **changes: Any) -> None:
        """Put a step's outcome into the draft. `changes` are fields of the calibration."""
        self.check()
        old = self.profile.calibration
        calibration = replace(old, steps={**old.steps, step: finding}, **changes)
        self.profile = replace(self.profile, rig=rig or self.profile.rig, calibration=calibration)

    def set_geometry(self, *, has_arm: bool) -> None:
        """A new arm is taken to be as bright as the object's until the background step measures it."""
        rig = self.profile.rig
        if has_arm != rig.has_arm:
            ratios = (1.0,) * len(rig.wavelengths_m) if has_arm else ()
            self.profile = self.profile.with_rig(replace(rig, reference_ratio=ratios))

    def check(self) -> None:
        if self.stopping.is_set():
            raise Stopped("Stopped. This step has changed nothing in the calibration.")

    def stop(self) -> None:
        with self._lock:  # so that no move slips in between the flag and the stage's stop
            self.stopping.set()
            self.instrument.stop()

    def do(self, command: Callable[..., Future[T]], *arguments: object) -> T:
        """Give a device a command and wait for it, unless the operator stops."""
        with self._lock:
            self.check()
            future = command(*arguments)
        while wait([future], timeout=0.05).not_done:
            self.check()
        self.check()
        return future.result()

    def ask(self, request: str) -> None:
        self.check()
        self._ask(request)
        self.check()

    def frame(self) -> Frame:
        return self.do(self.instrument.camera.fresh_frame)

    def mean_frame(self, bursts: int = 4) -> Reference:
        taken = (self.do(self.instrument.camera.fresh_frames, BURST_FRAMES) for _ in range(bursts))
        total = sum(frame.pixels.astype(np.float32) for burst in taken for frame in burst)
        return Reference(np.asarray(total / (bursts * BURST_FRAMES)), conditions_of(self.instrument))

    def move_to(self, position_m: float) -> None:
        if (info := self.stage.info) and (status := self.stage.status) and not status.homed:
            self.ask(f"The stage must be homed. {info.homing_notice()} Check that its way is clear.")
            self.do(self.stage.home)
        self.do(self.stage.move_to, position_m)

    def arrange(
        self, sample: str | None = None, *, reference_arm: bool = False, object_arm: bool = True
    ) -> None:
        """Ask for whatever is not known to be so already. By default the reference arm is blocked."""
        wanted: dict[str, tuple[object, str]] = {}
        if sample is not None:
            wanted["sample"] = sample, SAMPLES[sample][0]
        if self.profile.rig.has_arm:
            for arm, is_open in (("object", object_arm), ("reference", reference_arm)):
                wanted[arm] = is_open, f"{'Open' if is_open else 'Block'} the {arm} arm."
        if self._request(wanted) and self.instrument.bench:
            self.work_simulated_bench(sample, reference_arm, object_arm)

    def work_simulated_bench(self, sample: str | None, reference_arm: bool, object_arm: bool) -> None:
        bench = self.instrument.bench
        assert bench is not None
        bench.change(sample=SAMPLES[sample][1] if sample else bench.setup.sample)
        if self.profile.rig.has_arm:
            bench.reference_arm_open, bench.object_arm_open = reference_arm, object_arm

    @contextmanager
    def nudging(self, request: str) -> Iterator[None]:
        """Ask the operator to disturb the reference arm for the time being."""
        self.ask(request)
        bench = self.instrument.bench
        try:
            if bench:
                bench.arm_touched = True
            yield
        finally:
            if bench:
                bench.arm_touched = False

    def light(self, lit_m: Collection[float] | None = None) -> None:
        """Have these wavelengths on and the others off; by default all are on."""
        wanted: dict[str, tuple[object, str]] = {}
        switches = []
        for wavelength_m in self.profile.rig.wavelengths_m:
            on, name = lit_m is None or wavelength_m in lit_m, laser_name(wavelength_m)
            if laser := self.instrument.laser(wavelength_m):
                switches.append((laser, on))
            else:
                wanted[name] = on, f"Switch the {name} laser {'on' if on else 'off'}."
        if self._request(wanted) and (bench := self.instrument.bench):
            bench.lasers_on = [lit_m is None or w in lit_m for w in bench.setup.wavelengths_m]
        for laser, on in switches:
            self.do(laser.switch, on)

    def forget_hands(self) -> None:
        """Take nothing that was asked for as done, as after a failure."""
        self._by_hand = {}

    def _request(self, wanted: dict[str, tuple[object, str]]) -> bool:
        requests = [words for what, (state, words) in wanted.items() if self._by_hand.get(what) != state]
        if requests:
            self.ask(" ".join(requests))
            self._by_hand |= {what: state for what, (state, _) in wanted.items()}
        return bool(requests)

    def save(self) -> Profile:
        """Make the draft the rig's profile, with today's exposure and powers."""
        self._clear_simulated_bench()
        self.profile = replace(self.profile, devices=self.instrument.devices)
        save_profile(self.profile)
        return self.profile

    def abandon(self, *, switch_on: bool = True) -> list[Future[Any]]:
        """Bring back the old calibration's exposure and lasers. The stage stays where it is."""
        self._clear_simulated_bench()
        camera = self.instrument.camera
        commands: list[Future[Any]] = []
        for laser, found in self._found_lasers.items():
            if not found.switched_on:
                commands.append(laser.switch(False))
            if laser.status and laser.status.set_power_w != found.set_power_w:
                commands.append(laser.set_power(found.set_power_w))
            if found.switched_on and switch_on:
                commands.append(laser.switch(True))
        if self._found_exposure_s and camera.setup.exposure_s != self._found_exposure_s:
            commands.append(camera.set_exposure(self._found_exposure_s))
        return commands

    def _clear_simulated_bench(self) -> None:
        if bench := self.instrument.bench:
            bench.change(sample=self._found_sample)
            bench.object_arm_open = bench.reference_arm_open = True
            if not self.instrument.lasers:
                bench.lasers_on = [True] * len(bench.lasers_on)
        self.forget_hands()
