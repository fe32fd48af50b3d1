"""The wizard's window: the list of steps, the step in hand, and its evidence."""

import logging
import threading
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QListWidget,
    QProgressBar,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from app.calibration.evidence import Evidence
from app.calibration.session import Session
from app.calibration.steps import STEPS
from app.colours import bayer_sites
from app.instrument import Instrument
from app.pictures import Picture
from app.profiles import Profile
from app.qt.bridge import in_background, newest, queued
from app.qt.errors import confirm, explain
from app.qt.theme import DISABLED, GOOD, MUTED, WARNING, icon
from app.qt.widgets.controls import Label, button, row
from app.qt.widgets.fields import require_typing
from app.qt.widgets.map_view import MapView
from app.qt.wizard.evidence_view import EvidenceView
from app.qt.wizard.findings_view import FindingsView
from app.qt.wizard.options import DistanceOptions, ExposureOptions, MagnificationOptions, Options, ScanOptions
from app.qt.wizard.summary import SummaryView, dated
from recon.errors import DuoHoloError, InputError

log = logging.getLogger(__name__)

PAGES = (*STEPS, "summary")
LIVE_INTERVAL_MS = 150


class CalibrationWizard(QDialog):
    """Only Save changes the profile. Cancel stops the stage and brings back the exposure and the lasers."""

    calibrated = Signal(object)
    """The new `Profile`, already saved."""

    def __init__(
        self,
        instrument: Instrument,
        profile: Profile,
        parent: QWidget | None = None,
        *,
        page: str | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Calibrate {profile.name}")
        self.resize(1060, 640)
        self.busy = False
        self._before = profile
        self._cancelled = False
        self._answered = threading.Event()
        self._evidence: dict[str, Evidence] = {}
        self._live_number: int | None = None
        self._show_request = queued(self, self._requested)
        self.session = Session(instrument, profile, self._ask, newest(self, self._progressed))
        self._make_widgets()
        self._lay_out()
        self._timer = QTimer(self, interval=LIVE_INTERVAL_MS)
        self._timer.timeout.connect(self._show_live)
        self._timer.start()
        self.steps.currentRowChanged.connect(lambda: self._turn())
        self.steps.setCurrentRow(PAGES.index(page or PAGES[0]))

    def _make_widgets(self) -> None:
        self.steps = QListWidget()
        self.steps.addItems([*(step.title for step in STEPS.values()), "Summary"])
        self.steps.setFixedWidth(180)
        for index in range(len(PAGES)):
            self.steps.item(index).setSizeHint(QSize(0, 34))
        self.title, self.about = Label(role="title"), Label(role="muted", wrap=True)
        self.message, self.warning = Label(wrap=True), Label(wrap=True)
        self.progress = QProgressBar()
        self.live, self.evidence, self.summary = MapView(), EvidenceView(), SummaryView()
        self.findings = FindingsView()
        self.magnification = MagnificationOptions(self.session, self.evidence.views[0], self._attempt)
        self.exposure = ExposureOptions(self.session)
        self.options: dict[str, Options] = {
            "exposure": self.exposure,
            "scan": ScanOptions(self.session),
            "distance": DistanceOptions(self.session),
            "magnification": self.magnification,
        }
        self.exposure.arm.currentIndexChanged.connect(lambda: self._turn())
        self.start_button = button("Start", self._start, icon_name="play", tip="Do this step")
        self.done_button = button("Done, go on", self._answer, icon_name="check", role="primary")
        self.stop_button = button(
            "Stop", self.stop, icon_name="stop", role="danger", tip="Stop the step and stage (Esc)"
        )
        self.cancel_button = button("Cancel", self._leave, tip="Close, and keep the old calibration")
        self.back_button = button("Back", lambda: self._go(-1), tip="The step before")
        self.next_button = button(
            "Next", lambda: self._go(1), tip="The next step; one left out stays as it was"
        )
        self.save_button = button("Save", self._save, icon_name="content-save", tip="Keep what has been done")

    def _lay_out(self) -> None:
        self._display = QStackedWidget()
        for widget in (self.live, self.evidence, self.findings, self.summary):
            self._display.addWidget(widget)
        badge = Label("SIMULATED", "badge")
        page = QVBoxLayout()
        page.setSpacing(8)
        page.addWidget(row(self.title, None, *([badge] if self._before.simulated else [])))
        page.addWidget(self.about)
        page.addWidget(row(self.start_button, self.done_button, *self.options.values(), None, spacing=14))
        for line in (self.message, self.warning, self.progress):
            page.addWidget(line)
        page.addWidget(self._display, 1)
        body = QHBoxLayout()
        body.setSpacing(14)
        body.addWidget(self.steps)
        body.addLayout(page, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(body, 1)
        ends = (self.back_button, self.next_button, self.save_button, self.cancel_button)
        layout.addWidget(row(self.stop_button, None, *ends))

    @property
    def page(self) -> str:
        return PAGES[self.steps.currentRow()]

    def _go(self, by: int) -> None:
        self.steps.setCurrentRow(self.steps.currentRow() + by)

    def _why_not(self) -> str:
        try:
            return STEPS[self.page].why_not(self.session) if self.page in STEPS else ""
        except DuoHoloError as error:
            return str(error)

    def _turn(self) -> None:
        """Show the page as it stands."""
        step, finding = STEPS.get(self.page), self.session.profile.calibration.steps.get(self.page)
        self.title.setText(step.title if step else "Summary")
        self.about.setText(step.about if step else "Open any blocked arm, put your sample back, and save.")
        if reason := self._why_not():
            self._say(f"{reason} Go on to the next step.")
        elif finding and self._is_new(self.page):
            self._say(finding.summary, "good", finding.warning)
        else:
            self._say(f"{dated(finding)}: {finding.summary}" if finding else "", "muted")
        if step is None:
            self.summary.show_session(self.session)
            self._display.setCurrentWidget(self.summary)
        else:
            self._show(self._evidence.get(self.page))
        self._refresh()

    def _is_new(self, name: str) -> bool:
        return self.session.profile.calibration.steps.get(name) is not self._before.calibration.steps.get(
            name
        )

    def _say(self, text: str, role: str | None = None, warning: str = "") -> None:
        self.message.show_text(text, role)
        self.warning.show_text(warning, "warning")
        self.warning.setVisible(bool(warning))

    def _show(self, evidence: Evidence | None) -> None:
        view: QWidget = self.live
        if evidence and evidence.optics:
            (view := self.findings).show_rig(evidence.optics, evidence.pictures)
        elif evidence:
            (view := self.evidence).show_evidence(evidence)
        picture = evidence.pictures[0] if evidence and self.page == "magnification" else None
        rows, columns = (side * picture.binning for side in picture.values.shape) if picture else (0, 0)
        self.magnification.offer_line((rows, columns) if picture else None)
        self._display.setCurrentWidget(view)

    def _refresh(self, *, asking: bool = False) -> None:
        idle = not self.busy
        for name, options in self.options.items():
            options.setVisible(name == self.page and not asking)
            options.setEnabled(idle)
        self.start_button.setVisible(self.page in STEPS and not asking)
        self.start_button.setEnabled(idle and not self._why_not())
        self.start_button.setText("Redo" if self.page in self._evidence else "Start")
        self.done_button.setVisible(asking)
        self.progress.setVisible(self.busy)
        self.steps.setEnabled(idle)
        self.back_button.setEnabled(idle and self.page != PAGES[0])
        self.next_button.setEnabled(idle and self.page != PAGES[-1])
        self.save_button.setEnabled(idle and self.session.profile is not self._before)
        onward = self.next_button if self._is_new(self.page) or self._why_not() else self.start_button
        if onward is self.start_button and self.magnification.line.isVisible():
            onward = self.magnification.apply_button
        for each in (self.start_button, self.magnification.apply_button, self.next_button, self.save_button):
            leads = each is (onward if self.page in STEPS else self.save_button)
            each.setProperty("role", "primary" if leads else None)
            each.style().polish(each)
        for index, name in enumerate(STEPS):
            finding = self.session.profile.calibration.steps.get(name)
            colour = WARNING if finding and finding.warning else GOOD if self._is_new(name) else MUTED
            self.steps.item(index).setIcon(
                icon("check-circle", colour) if finding else icon("circle-outline", DISABLED)
            )
        self.steps.item(len(STEPS)).setIcon(icon("text-box-outline", MUTED))

    def _show_live(self) -> None:
        frame = self.session.instrument.camera.latest
        if self.live.isVisible() and frame and frame.number != self._live_number:
            self._live_number = frame.number
            stride = max(min(frame.pixels.shape) // 1024, 1)
            cells = bayer_sites(frame.pixels, stride).mean(axis=0)
            self.live.show_picture(Picture("Live", cells, "counts", binning=2 * stride))

    def _start(self) -> None:
        step, session = STEPS[self.page], self.session
        choices = {}
        if options := self.options.get(step.name):
            try:
                require_typing(options)
            except InputError as error:
                self._failed(error)
                return
            choices = options.choices()
        session.stopping.clear()
        self.progress.setValue(0)
        self._show(None)
        self._work("Starting", lambda: step.run(session, **choices), self._ran)

    def _work(self, doing: str, work: Callable[[], object], then: Callable[..., None]) -> None:
        self.busy = True
        self._say(f"{doing}…")
        self._refresh()
        in_background(self, work, then, self._failed)

    def _ask(self, request: str) -> None:
        """Runs on the step's thread."""
        self._answered.clear()
        self._show_request(request)
        while not self._answered.wait(0.05):
            self.session.check()
            if not threading.main_thread().is_alive():
                self.session.stop()

    def _requested(self, request: str) -> None:
        hands = " The simulated rig does this for you when you go on." if self._before.simulated else ""
        self._say(request + hands, "warning")
        self._show(None)
        self._refresh(asking=True)
        self.done_button.setFocus(Qt.FocusReason.OtherFocusReason)

    def _answer(self) -> None:
        self._say("Working…")
        self._refresh()
        self._answered.set()

    def _progressed(self, share: float, doing: str, evidence: Evidence | None) -> None:
        self.progress.setValue(round(100 * share))
        if self.busy and not self.done_button.isVisible():
            self._say(f"{doing}…")
            if evidence:
                self._show(evidence)

    def _ran(self, evidence: Evidence) -> None:
        self.busy = False
        self._evidence[self.page] = evidence
        self._turn()
        if self._cancelled:
            self.reject()

    def _failed(self, error: BaseException) -> None:
        """The evidence so far stays in view, as it often shows the cause."""
        self.busy = False
        if self._cancelled:
            self.reject()
            return
        self._say(explain(self, error), "danger")
        self._refresh()
        log.warning("%s: %s", self.title.text(), error)

    def _attempt(self, change: Callable[[], None]) -> None:
        self.session.stopping.clear()
        try:
            change()
        except DuoHoloError as error:
            self._failed(error)
        else:
            finding = self.session.profile.calibration.steps[self.page]
            self._say(finding.summary, "good", finding.warning)
            self._refresh()

    def _save(self) -> None:
        self._work("Saving", self.session.save, self._saved)

    def _saved(self, profile: Profile) -> None:
        self.busy = False
        self._timer.stop()
        self.calibrated.emit(profile)
        self.accept()

    def stop(self) -> None:
        self.session.stop()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():
            self._leave()

    def closeEvent(self, event: QCloseEvent) -> None:
        if event.spontaneous():  # the title bar's button
            event.ignore()
            self._leave()
        else:
            super().closeEvent(event)

    def _leave(self) -> None:
        """Stop in any case, but ask before finished steps are discarded."""
        self.stop()
        if any(map(self._is_new, self.session.profile.calibration.steps)):
            confirm(self, "Close the wizard, and discard the steps that are done?", "Discard", self.reject)
        else:
            self.reject()

    def reject(self) -> None:
        """Stop at once, and close as soon as the step has let go of the devices."""
        self._cancelled = True
        self.session.stop()
        if self.busy:
            self._say("Cancelling…")
            return
        self._timer.stop()
        self.session.abandon()
        super().reject()
