"""What measuring puts in the dock: the profiles, the 3-D view, a residual and a plot against time."""

from functools import partial

from PySide6.QtCore import QObject

from app.qt.bridge import in_background
from app.qt.measure.desk import Desk
from app.qt.measure.profile_plot import ProfilePlot
from app.qt.measure.surface_view import SurfaceView
from app.qt.measure.views import ResidualView, SeriesView
from app.qt.widgets.dock import Dock
from recon.measure.kinds.lens import LensFit, fit_lens
from recon.measure.plan import Measurement
from recon.measure.shapes import Zone
from recon.measure.study import Study


class Docked(QObject):
    """The profiles and the 3-D view follow the desk. The others close once they would show old numbers."""

    def __init__(self, desk: Desk, dock: Dock) -> None:
        super().__init__(desk)
        self._desk, self._dock = desk, dock
        self._made_for: dict[type, tuple[Study, Measurement, object]] = {}
        self.plot = ProfilePlot(desk)
        desk.worked_out.connect(self._follow)

    def show_profiles(self, selected: int) -> None:
        self.plot.show_profiles(selected)
        if not self.plot.curves:
            self._dock.remove(self.plot)
        elif self.plot not in self._dock.panels():
            self._dock.add("", self.plot, closable=False)
        self._dock.rename(self.plot, self.plot.heading)

    def show_surface(self) -> None:
        if self._desk.study:
            self._dock.add("3-D", view := SurfaceView(), share=0.5)
            view.show_study(self._desk.study)

    def show_residual(self, lens: Measurement | None) -> None:
        study = self._desk.study
        if not (study and lens and isinstance(zone := lens.shape, Zone)):
            return

        def show(fit: LensFit) -> None:
            self._made_for[ResidualView] = study, lens, study.result
            self._dock.add(f"Residual of {lens.name}", ResidualView(study, zone, fit), share=0.45)
            self._follow()

        in_background(self, partial(fit_lens, study.surface, zone), show)

    def show_series(self, measurement: Measurement | None) -> None:
        study, folder = self._desk.study, self._desk.series
        if study and folder and measurement:
            self._made_for[SeriesView] = study, measurement, folder
            self._dock.add(
                f"{measurement.name} against time", SeriesView(folder, study, measurement), share=0.4
            )

    def _follow(self) -> None:
        study = self._desk.study
        for panel in self._dock.panels():
            if isinstance(panel, SurfaceView):
                panel.show_study(study)
            elif made_for := self._made_for.get(type(panel)):
                then, measurement, source = made_for
                if not (
                    study
                    and source in (study.result, self._desk.series)
                    and measurement in study.plan.measurements
                    and (then.plan.levelling, then.plan.material)
                    == (study.plan.levelling, study.plan.material)
                    and then.result.settings == study.result.settings
                ):
                    self._dock.close_panel(panel)
                    del self._made_for[type(panel)]
