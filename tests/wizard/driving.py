"""Work the calibration wizard as an operator does."""

from drivers.simulated import TARGET_PERIOD_PX
from tests.calibration.rigs import hidden_profile
from tests.qt.fixtures import PATIENCE_MS, click, type_into

__all__ = ["calibrate_by_clicking", "do_step", "hidden_profile"]


def do_step(qtbot, wizard):
    """Press Start, agree to every request, and return the requests."""
    click(wizard.start_button)
    requests = []
    while True:
        qtbot.waitUntil(lambda: not wizard.busy or wizard.done_button.isVisible(), timeout=PATIENCE_MS)
        if not wizard.busy:
            return requests
        requests.append(wizard.message.text())
        click(wizard.done_button)


def measure_the_target(wizard):
    """Lay the line over four periods of the simulated target, and type what they measure."""
    bench = wizard.session.instrument.bench.setup
    y, x = (side / 2 for side in bench.shape)
    wizard.magnification.place_line((x - 2 * TARGET_PERIOD_PX, y), (x + 2 * TARGET_PERIOD_PX, y))
    length_um = 4 * TARGET_PERIOD_PX * bench.sensor_pitch_m / bench.magnification * 1e6
    type_into(wizard.magnification.length, f"{length_um:.3f}")
    click(wizard.magnification.apply_button)


def calibrate_by_clicking(qtbot, wizard, on_page=lambda name: None, on_requests=lambda requests: None):
    """Do every step, save, and return the new profile."""
    while wizard.page != "summary":
        if wizard.start_button.isEnabled():
            on_requests(do_step(qtbot, wizard))
            if wizard.page == "magnification":
                measure_the_target(wizard)
            assert wizard.message.property("role") == "good", wizard.message.text()
        on_page(wizard.page)
        click(wizard.next_button)
    on_page(wizard.page)
    with qtbot.waitSignal(wizard.calibrated, timeout=PATIENCE_MS) as saved:
        click(wizard.save_button)
    return saved.args[0]
