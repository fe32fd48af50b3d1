"""The main window: captures on the left, pages in the middle, controls on the right."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDialog, QMainWindow, QSplitter, QTabWidget, QWidget

from app.profiles import Profile
from app.qt.captures.filing import Filing
from app.qt.captures.listing import CapturesList
from app.qt.errors import confirm
from app.qt.instrument.panel import InstrumentPanel
from app.qt.live.live_page import LivePage
from app.qt.measure import MeasurePanel
from app.qt.measure.exporting import ExportMenu
from app.qt.menus.bar import MenuBar
from app.qt.panels.bars import StatusBar, TopBar
from app.qt.panels.capture_panel import CapturePanel
from app.qt.panels.method_panel import MethodPanel
from app.qt.panels.opener import Opener
from app.qt.panels.optics_dialog import OpticsDialog
from app.qt.panels.runs_panel import RunsPanel
from app.qt.recipes.section import RecipeSection
from app.qt.results.compare_page import ComparePage
from app.qt.results.hologram_page import HologramPage
from app.qt.results.maps_page import MapsPage
from app.qt.results.player import Player
from app.qt.results.remedy import RemedyButton
from app.qt.state.keeping_up import KeepingUp
from app.qt.state.preferences import Preferences
from app.qt.state.rig_in_use import RigInUse
from app.qt.state.runs import Runs
from app.qt.state.selection import Selection
from app.qt.widgets.controls import column, scrolled
from app.qt.widgets.dialogs import hold_only, open_dialog
from app.work.day import Opened, entry_name
from app.work.series import frame_path
from recon.files.recipes.recipe import Recipe
from recon.settings import Region


class MainWindow(QMainWindow):
    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self.setWindowTitle("DuoHolo")
        self.setAcceptDrops(True)
        self._closed = self._quitting = False
        self.preferences = preferences = Preferences()
        self.rig = RigInUse(profile, self)
        self.selection = selection = Selection(self)
        self.runs = Runs(self)
        self._keeping_up = KeepingUp(self.runs)

        self.capturing = CapturePanel(self.rig, preferences)
        self.captures = CapturesList(selection)
        self.progress = RunsPanel(self.runs)
        self.maps = MapsPage(selection, self.runs)
        self.measure = MeasurePanel(self.maps.view, self.maps.dock)
        self.recipes = RecipeSection(self.measure.desk, preferences)
        self.method = MethodPanel(selection, self.runs.jobs, preferences, self.recipes)
        self.live = LivePage(self.rig, self.runs.jobs, self.method.settings)
        self.hologram = HologramPage(selection, self.runs.jobs)
        self.player = Player(selection, lambda: self.measure.desk.busy)
        self.compare = ComparePage(selection, self.captures.entries, self.measure.desk.plan_of)
        self.exports = ExportMenu(self, self.measure, lambda: self.captures.writer.submit(int).result())
        self.filing = Filing(self.captures, selection, self._is_in_use, self.measure.desk.save)
        self.opener = Opener(self, preferences, lambda: self.capturing.today)
        self.bar, self.status = TopBar(self.rig), StatusBar(self.rig)
        self.pages, self.side = QTabWidget(), QTabWidget()
        self._instrument_area = scrolled(QWidget())
        self._make_instrument_panel()
        self._remedy = self._make_remedy()
        self._lay_out()
        self._connect()
        self.recipes.restore()
        self.captures.show_root(self.capturing.root)
        self._enable()
        if not preferences.restore_geometry(self):
            self.resize(self.screen().availableSize().boundedTo(QSize(1500, 900)))

    def _lay_out(self) -> None:
        pages = {"Live": self.live, "Hologram": self.hologram, "Maps": self.maps, "Compare": self.compare}
        for name, page in pages.items():
            index = self.pages.addTab(page, name)
            self.pages.setTabToolTip(index, f"Ctrl+{index + 1}")
        self.side.addTab(self._instrument_area, "Instrument")
        self.side.addTab(scrolled(self.capturing), "Capture")
        self._method_tab = self.side.addTab(scrolled(self.method), "Method")
        self.side.addTab(self.measure, "Measure")
        self.bar.export.setMenu(self.exports)
        left = column(self.captures, self.progress, spacing=0)
        left.setMinimumWidth(216)
        self.side.setMinimumWidth(316)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for part in (left, column(self.pages, self.player, spacing=0), self.side):
            splitter.addWidget(part)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([216, 2000, 330])
        self.setCentralWidget(splitter)
        self.addToolBar(self.bar)
        self.menus = MenuBar(self)
        self.setMenuBar(self.menus)
        hold_only(self, splitter, self.bar.all_but_stop, self.menus)
        self.setStatusBar(self.status)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def _connect(self) -> None:
        self.bar.capture.clicked.connect(self.capturing.capture)
        self.bar.open.clicked.connect(self.opener.browse)
        for reconstruct in (self.bar.reconstruct, self.method.reconstruct):
            reconstruct.clicked.connect(self.reconstruct)
        self.capturing.captured.connect(lambda entry: self._take_new(entry, self.live.region))
        self.capturing.recording.connect(self.captures.add)
        self.capturing.frame_saved.connect(self._take_frame)
        self.recipes.changed.connect(self._take_recipe)
        self.runs.noted.connect(lambda text: self.status.note(text, "warning"))
        for noted in (self.recipes.noted, self.exports.noted):
            noted.connect(self.status.note)
        self.capturing.root_changed.connect(self.captures.show_root)
        self.opener.opened.connect(self._show_entry)
        self.opener.imported.connect(self._take_image)
        self.captures.picked.connect(self._show_entry)
        self.method.changed.connect(self.live.refresh)
        self.method.draw_region.clicked.connect(self._draw_region)
        self.method.optics.clicked.connect(self._edit_optics)
        self.runs.saved.connect(self._take_result)
        self.maps.measurable.connect(self._offer_for_measuring)
        self.maps.measurable.connect(self._remedy.offer_for)
        self._remedy.solving.connect(self.maps.follow_progress)
        self.measure.restudied.connect(self.maps.show_study)
        self.exports.report.triggered.connect(self.captures.annotations.save)
        self.exports.saved.connect(lambda path: self.status.note(f"Saved {path}", "good"))
        for follower in (self.captures, self.selection, self.preferences):
            self.filing.moved.connect(follower.follow_move)
        for view in (self.maps.view, self.hologram.raw, *self.live.views, *self.compare.views):
            self.rig.stopped.connect(view.sketch.cancel)  # so Esc ends a sketch too
        self.rig.replaced.connect(self._make_instrument_panel)
        for signal in (self.rig.changed, self.selection.changed, self.pages.currentChanged):
            signal.connect(self._enable)
        self.pages.currentChanged.connect(self._match_side_to_page)
        self.side.currentChanged.connect(self._match_page_to_side)

    def _make_remedy(self) -> RemedyButton:
        rigs, capturing = self.bar.rigs, self.capturing
        acts = {
            "focus": (lambda: True, self._find_focus),
            "background": (rigs.calibrate_button.isEnabled, lambda: rigs.calibrate("background")),
            "distances": (capturing.capture_distances.isEnabled, capturing.offer_second_distance),
        }
        return RemedyButton(self.maps.verdict.remedy, self.selection, self.runs, self.rig, acts)

    def turn_to(self, page: int) -> None:
        if self.pages.isTabEnabled(page):
            self.pages.setCurrentIndex(page)

    def show_beside(self, panel: QWidget) -> None:
        """Bring the tab on the right that holds this panel to the front."""
        tabs = (self.side.widget(index) for index in range(self.side.count()))
        self.side.setCurrentWidget(next(tab for tab in tabs if tab and tab.isAncestorOf(panel)))

    def reconstruct(self) -> None:
        """Add a result to the capture on the screen, or to every frame of the time-lapse."""
        if (opened := self.selection.opened) and opened.entry == self.selection.entry:
            settings = self.method.settings_in(self.selection.region)
            self.measure.desk.save_soon()  # the new result takes over its shapes
            self.runs.start(opened.entry, settings, self.selection.other_optics)
            self.maps.follow_progress()
            if self.pages.currentWidget() is not self.compare:
                self.pages.setCurrentWidget(self.maps)

    def shut_down(self) -> None:
        """Stop the devices, finish saving and end every thread. It blocks, so it follows the event loop."""
        if self._closed:
            return
        self._closed = True
        self.preferences.save_geometry(self)
        self.hide()
        self.rig.station.stop()
        for dialog in self.findChildren(QDialog):
            dialog.reject()  # the wizard's thread may be waiting for an answer
        self.live.shut_down()
        self.rig.close()
        self.runs.close()
        self.measure.flush()
        for part in (self.captures, self.hologram, self.maps):
            part.shut_down()
        self.selection.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        losses = ["a time-lapse is being recorded"] * ("time-lapse" in self.rig.busy)
        losses += ["a reconstruction is under way"] * bool(self.runs.active)
        losses += ["the calibration is not saved"] * ("wizard" in self.rig.busy)
        losses += ["a result is not saved"] * bool(self.maps.unsaved.results)
        if losses and not (self._quitting or self._closed):
            event.ignore()
            question = f"Quit, though {' and '.join(losses)}? Frames that were saved stay."
            confirm(self, question, "Quit", self._quit)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        files = any(url.isLocalFile() for url in event.mimeData().urls())
        event.setAccepted(files and self.pages.isEnabled())

    def dropEvent(self, event: QDropEvent) -> None:
        for url in event.mimeData().urls():
            if url.isLocalFile():
                self.opener.open(Path(url.toLocalFile()))

    def _quit(self) -> None:
        self._quitting = True
        self.close()

    def _make_instrument_panel(self) -> None:
        self.instrument = InstrumentPanel(
            self.rig, self.preferences, lambda: self.bar.rigs.calibrate("background")
        )
        self._instrument_area.setWidget(self.instrument)

    def _enable(self) -> None:
        opened = self.selection.opened
        self.bar.capture.setEnabled(self.capturing.can_capture)
        self.capturing.offer_resuming(opened.series if opened else None)
        self.bar.reconstruct.setEnabled(opened is not None)
        for page in (self.hologram, self.maps, self.compare):
            self.pages.setTabEnabled(self.pages.indexOf(page), bool(opened or self.selection.loading))
        self.side.setTabEnabled(self.side.indexOf(self.measure), opened is not None)
        self.player.setVisible(bool(opened and opened.series) and self.pages.currentWidget() is not self.live)

    def _match_side_to_page(self) -> None:
        page, tab = self.pages.currentWidget(), self.side.currentWidget()
        if tab is self.measure and page is not self.maps:
            self.side.setCurrentIndex(0 if page is self.live else self._method_tab)

    def _match_page_to_side(self) -> None:
        if self.side.currentWidget() is self.measure:
            self.pages.setCurrentWidget(self.maps)

    def _show_entry(self, entry: Path) -> None:
        if entry != self.selection.entry or self.selection.opened is None:
            self.selection.show(entry)
            self.maps.follow_progress()
        self._enable()
        if self.pages.currentWidget() is self.live:
            self.pages.setCurrentWidget(self.maps)

    def _take_new(self, entry: Path, region: Region | None, show: bool = False) -> None:
        self.status.note(f"Saved {entry}")
        if self.captures.day.value() != entry.parent:
            self.captures.show_root(self.capturing.root)
        self.captures.add(entry)
        if entry == self.selection.entry:  # a time-lapse has grown
            self.selection.reload()
        solve = self.capturing.reconstruct_each.isChecked()
        if not self._keeping_up.take_end(entry) and solve:
            self.runs.start(entry, self.method.settings_in(region))
        if show or self.capturing.show_each.isChecked():
            self.selection.region = region
            self._show_entry(entry)
            self.pages.setCurrentWidget(self.maps if solve else self.hologram)

    def _take_frame(self, entry: Path) -> None:
        self.player.take_frame(entry)
        if self.capturing.reconstruct_each.isChecked():
            self._keeping_up.take_frame(entry, self.method.settings_in(self.live.region))

    def _take_recipe(self, recipe: Recipe | None) -> None:
        self.runs.recipe = recipe
        self.status.recipe.setText(f"Recipe: {recipe.name}" if recipe else "")

    def _take_image(self, entry: Path, remarks: str) -> None:
        self._take_new(entry, None, show=True)
        if remarks:
            self.status.note(remarks, "warning")

    def _take_result(self, entry: Path, path: Path) -> None:
        self.measure.finding.growth.take_solved(path)
        if path in (entry, frame_path(entry, 1)):
            self.captures.add(entry)
        opened = self.selection.opened
        if entry == self.selection.entry and (
            opened is None or opened.path == path or self.selection.loading
        ):
            self.selection.reload()

    def _offer_for_measuring(self, opened: Opened | None) -> None:
        if opened and opened.result:
            self.measure.set_series(opened.series.folder if opened.series else None)
            self.measure.set_result(opened.path, opened.index, opened.result)
        else:
            self.measure.clear()

    def _draw_region(self) -> None:
        self.pages.setCurrentWidget(self.hologram)
        self.hologram.draw_region()

    def _find_focus(self) -> None:
        self.pages.setCurrentWidget(self.hologram)
        self.hologram.focus.autofocus.click()
        self.status.note("Once the focus is found, press Reconstruct.")

    def _is_in_use(self, entry: Path) -> bool:
        unsaved = any(entry in (path, path.parent) for path in self.maps.unsaved.results)
        return unsaved or self.runs.of(entry) is not None or self.capturing.is_recording(entry)

    def _edit_optics(self) -> None:
        if (opened := self.selection.opened) is None:
            return

        def take() -> None:
            if self.selection.entry == opened.entry:  # a new capture may have arrived meanwhile
                self.selection.set_optics(dialog.rig())

        dialog = OpticsDialog(self, f"Optics of {entry_name(opened.entry)}", self.selection.optics)
        dialog.accepted.connect(take)
        open_dialog(dialog)
