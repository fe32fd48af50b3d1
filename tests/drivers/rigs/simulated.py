"""The simulated bench with the controls of the other rigs, so that it takes the same contract suites."""

from drivers.setup import CameraSetup, LaserSetup, StageSetup
from tests.drivers.rigs.scene import small_bench


class SimulatedRig:
    def __init__(self, cable, **fields):
        self.bench, self._cable = small_bench(**fields), cable
        self.setup = {"camera": CameraSetup(), "stage": StageSetup(), "lasers": LaserSetup(647e-9)}[cable]

    def unplug(self):
        self.bench.unplugged.add(self._cable)

    def plug_in(self):
        self.bench.unplugged.clear()

    def true_position_m(self):
        return self.bench.carriage.true_position_m()

    @property
    def moving(self):
        self.bench.carriage.position_m()
        return self.bench.carriage.moving

    @property
    def light_w(self):
        return self.bench.powers_w[0] * self.bench.lasers_on[0]
