"""The reconstruction under way, with its misfit and the time left, and those that wait."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QMenu, QProgressBar, QSizePolicy, QVBoxLayout, QWidget

from app.qt.state.runs import Run, Runs
from app.qt.theme import ACCENT, DISABLED
from app.qt.widgets.controls import Label, OneLine, button, row
from app.qt.widgets.plots import Plot
from app.qt.widgets.units import format_duration
from app.work.jobs import JobState, JobStatus

_MISFIT_TICKS = (1, 10, 100, 1000)


class RunsPanel(QWidget):
    def __init__(self, runs: Runs) -> None:
        super().__init__()
        self._runs = runs
        self._run: Run | None = None
        self._plotted: JobStatus | None = None
        self.title, self.time_left = OneLine(), OneLine(role="muted")
        self.stage = Label(role="muted", wrap=True)
        self.stage.setMinimumHeight(32)
        self.bar = QProgressBar(textVisible=False, maximum=1000)
        self.plot = Plot("", "")
        self.plot.setFixedHeight(76)
        self.plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.plot.setToolTip("The misfit against seconds. At 1 the model explains all but the noise.")
        self.plot.setLogMode(y=True)
        self.plot.getAxis("left").setTicks([[(np.log10(tick), f"{tick:g}") for tick in _MISFIT_TICKS]])
        self.plot.getAxis("left").setWidth(26)
        self.plot.addLine(y=0, pen=DISABLED)
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.curve = self.plot.curve(ACCENT)
        self.misfit = Label(role="muted")
        self.keep = button("Stop and keep", self._keep, tip="Finish now, and save the picture so far")
        self.cancel = button("Cancel", self._cancel, tip="Discard this reconstruction; the capture stays")
        self.waiting = button("", tip="Cancel one that waits", role="flat")
        self.waiting.setMenu(menu := QMenu(self.waiting))
        menu.aboutToShow.connect(partial(self._list_waiting, menu))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 8)
        layout.setSpacing(4)
        for widget in (
            Label("RECONSTRUCTING", "heading"),
            self.title,
            self.stage,
            self.bar,
            row(self.time_left, None, self.misfit),
            self.plot,
            row(self.keep, self.cancel),
            self.waiting,
        ):
            layout.addWidget(widget)
        runs.changed.connect(self._refresh)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._refresh()

    def _refresh(self) -> None:
        active = self._runs.active
        self._run = run = min(active, key=lambda run: run.job.status.state is JobState.WAITING, default=None)
        self.setVisible(run is not None)
        self.cancel.setEnabled(run is not None)
        if run is None:
            self.keep.setEnabled(False)
            self._plotted = None
            return
        status, progress = run.job.status, run.job.status.progress
        self.title.show_text(run.job.title)
        self.stage.setText(progress.stage if progress else "Starting…")
        self.bar.setValue(round(1000 * progress.fraction) if progress else 0)
        left_s = progress.seconds_left if progress and progress.seconds_left is not None else run.estimate_s
        self.time_left.setText("" if left_s is None else f"{format_duration(left_s)} left")
        self.misfit.setText(f"misfit {status.misfits[-1][1]:.3g}" if status.misfits else "")
        self.keep.setEnabled(progress is not None and not run.job.finishing)
        self.waiting.setVisible(len(active) > 1)
        self.waiting.setText(f"{len(active) - 1} more waiting")
        if status is not self._plotted:
            self._plotted = status
            self.curve.setData(*np.reshape(status.misfits, (-1, 2)).T)

    def _keep(self) -> None:
        if self._run:
            self._run.job.stop_and_keep()

    def _cancel(self) -> None:
        if self._run:
            self._runs.cancel(self._run)

    def _list_waiting(self, menu: QMenu) -> None:
        menu.clear()
        for run in self._runs.active:
            if run is not self._run:
                action = menu.addAction(f"Cancel {run.job.title}".replace("&", "&&"))
                action.triggered.connect(lambda _=False, run=run: self._runs.cancel(run))
