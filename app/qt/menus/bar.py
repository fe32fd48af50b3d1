"""Every action of the window with its key, in the menu bar and under the right mouse button."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QMenuBar

from app.folders import log_folder
from app.pictures import MAPS
from app.qt.checks.menu import add_checks, add_combining
from app.qt.errors import show_error
from app.qt.maps.map_items import COLOURS
from app.qt.menus.actions import entry, mirror, on_right_click
from app.qt.menus.manual import Manual, manual_folder
from app.qt.widgets.map_view import MapView
from recon.errors import DuoHoloError
from recon.version import __version__

if TYPE_CHECKING:
    from app.qt.main_window import MainWindow


class MenuBar(QMenuBar):
    """A dialog disables it and its keys, all but Stop and Quit."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(nativeMenuBar=False)
        self._window = window
        self.manual: Manual | None = None
        self._file(self.addMenu("&File"))
        self._view(self.addMenu("&View"))
        self._capture(self.addMenu("&Capture"))
        self._measure(self.addMenu("&Measure"))
        self.addMenu(window.exports)
        self._instrument(self.addMenu("&Instrument"))
        self._help(self.addMenu("&Help"))

    def _file(self, menu: QMenu) -> None:
        window, captures = self._window, self._window.captures
        mirror(menu, "&Open…", window.bar.open, "Ctrl+O")
        entry(menu, "Open a folder as a &time-lapse…", window.opener.browse_folders)
        recent = menu.addMenu("Open &recent")
        recent.aboutToShow.connect(partial(self._list_recent, recent))
        add_combining(menu, window)
        entry(menu, "&Find captures", captures.query.setFocus, "Ctrl+F")
        menu.addSeparator()
        of_capture = (
            entry(menu, "Re&name…", window.filing.ask_for_name, "F2"),
            entry(menu, "Keep as A to &compare", self._compare),
            entry(menu, "&Show its folder", self._show_folder),
            entry(menu, "Move to the &bin…", window.filing.ask_to_bin, "Ctrl+Del"),
        )
        on_right_click(captures.list, *of_capture)

        def enable() -> None:
            for action in of_capture:
                action.setEnabled(window.selection.entry is not None)

        window.selection.asked.connect(enable)
        window.selection.changed.connect(enable)
        enable()
        menu.addSeparator()
        window.addAction(entry(menu, "&Quit", window.close, "Ctrl+Q"))

    def _view(self, menu: QMenu) -> None:
        window, board, live = self._window, self._window.maps.board, self._window.live
        pages = [
            entry(menu, window.pages.tabText(index), partial(window.turn_to, index), f"Ctrl+{index + 1}")
            for index in range(window.pages.count())
        ]
        menu.addSeparator()
        to_live, to_maps = partial(window.turn_to, 0), partial(window.pages.setCurrentWidget, window.maps)
        views = menu.addMenu("&Live view")
        for choice in live.view_buttons.values():
            mirror(views, choice.text(), choice, first=to_live)
        of_live = (
            mirror(menu, "&Pause the live view", live.pause, "P", first=to_live),
            mirror(menu, "Cross&hair", live.crosshair, first=to_live),
        )
        menu.addSeparator()
        kinds, colours = menu.addMenu("&Map"), menu.addMenu("&Colours")
        maps = {
            name: entry(kinds, title, partial(self._show_map, name), f"Alt+{place}")
            for place, (name, title) in enumerate(MAPS.items(), 1)
        }
        tints = {
            name: entry(colours, title, partial(board.choose_colours, name))
            for name, title in COLOURS.items()
        }

        def tick() -> None:
            for actions, choice in ((maps, board.kind), (tints, board.colours)):
                for name, action in actions.items():
                    action.setChecked(choice.count() > 0 and name == choice.value())
                    action.setEnabled(
                        window.maps.result is not None and (actions is tints or name in board.names)
                    )

        for submenu, actions in ((kinds, maps), (colours, tints)):
            group = QActionGroup(submenu)
            for action in actions.values():
                action.setCheckable(True)
                group.addAction(action)
            submenu.aboutToShow.connect(tick)
        for signal in (window.maps.measurable, window.measure.restudied):
            signal.connect(tick)
        tick()
        of_maps = (
            mirror(menu, "H&atch untrusted pixels", board.hatch, "H", first=to_maps),
            mirror(menu, "&Fill the page", board.fill, "F", first=to_maps),
            mirror(menu, "Verdict's &details", window.maps.verdict.more, "D", first=to_maps),
        )
        menu.addSeparator()
        entry(menu, "Fi&t", lambda: self._view_in_sight().fit(), "Ctrl+0")
        entry(menu, "Actual pi&xels", lambda: self._view_in_sight().zoom_one_to_one(), "Ctrl+9")
        menu.aboutToShow.connect(lambda: self._enable_pages(pages))
        window.selection.changed.connect(lambda: self._enable_pages(pages))
        for view in live.views:
            view.menu_actions += of_live
        for view in (board.main, *board.beside):
            view.menu_actions += of_maps[:2]
        board.main.menu_actions[:0] = kinds.menuAction(), colours.menuAction()

    def _capture(self, menu: QMenu) -> None:
        window, capturing = self._window, self._window.capturing
        to_tab = partial(window.show_beside, capturing)
        capture = mirror(menu, "&Capture", window.bar.capture, "Space", "F5")
        mirror(menu, "At several &distances", capturing.capture_distances, first=to_tab)
        mirror(menu, "Start or stop a &time-lapse", capturing.record, first=to_tab)
        menu.addSeparator()
        of_hologram = (
            mirror(menu, "&Reconstruct", window.bar.reconstruct, "Ctrl+R"),
            mirror(menu, "Draw a re&gion", window.method.draw_region),
            mirror(menu, "&Autofocus", window.hologram.focus.autofocus, first=partial(window.turn_to, 1)),
            mirror(menu, "&Optics of this capture…", window.method.optics),
        )
        menu.addSeparator()
        mirror(menu, "Stop and &keep", window.progress.keep)
        mirror(menu, "Ca&ncel the reconstruction", window.progress.cancel)
        for view in window.live.views:
            view.menu_actions.append(capture)
        for view in (window.hologram.raw, window.hologram.refocused):
            view.menu_actions += of_hologram

    def _measure(self, menu: QMenu) -> None:
        window, panel = self._window, self._window.measure
        add = partial(mirror, menu, first=partial(window.show_beside, panel))
        tools = [
            add(one.text(), one, f"Ctrl+Shift+{key}")
            for one, key in zip(panel.add.values(), "PSLRGYA", strict=True)
        ]
        tools.append(add("Levelling zone", panel.levelling.add))
        menu.addSeparator()
        finding = panel.finding
        finds = [
            add(f"Find {kind}", one, f"F{5 + place}")
            for place, (kind, one) in enumerate(finding.kinds.items(), 1)
        ]
        correcting = menu.addMenu("&Correct cells")
        for one in finding.correct.values():
            mirror(correcting, one.text(), one, first=partial(window.show_beside, panel))
        add("Add a t&olerance", panel.tolerances.new)
        recipes, to_tab = menu.addMenu("Reci&pe"), partial(window.show_beside, window.recipes)
        for one in (window.recipes.save, window.recipes.apply, window.recipes.load):
            mirror(recipes, one.text(), one, first=to_tab)
        menu.addSeparator()
        add("&Undo", panel.undo, "Ctrl+Z")
        add("Re&do", panel.redo, "Ctrl+Y", "Ctrl+Shift+Z")
        remove = add("Remo&ve the shape\tDel", panel.remove)
        for place in (panel.list, window.maps.view):
            delete = QShortcut(QKeySequence("Del"), place)
            delete.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            delete.activated.connect(panel.remove.click)
        rename = entry(menu, "Re&name the shape", partial(window.show_beside, panel))
        rename.triggered.connect(panel.begin_renaming)
        remove.enabledChanged.connect(rename.setEnabled)
        rename.setEnabled(remove.isEnabled())
        menu.addSeparator()
        surface = add("&3-D view", panel.surface, "Ctrl+D")
        plots = add("Lens r&esidual", panel.residual), add("Against &time", panel.against_time)
        on_right_click(panel.list, rename, remove, *plots)
        drawing = QMenu("Draw", menu)
        drawing.addActions(tools)
        window.maps.view.menu_actions += [
            drawing.menuAction(),
            *finds,
            correcting.menuAction(),
            remove,
            surface,
            window.exports.menuAction(),
        ]

    def _instrument(self, menu: QMenu) -> None:
        """Checks of the instrument belong in the group that Calibrate begins."""
        window, rigs = self._window, self._window.bar.rigs
        window.addAction(entry(menu, "&Stop", window.bar.stop.click, "Esc"))
        menu.addSeparator()
        calibrate = mirror(menu, "&Calibrate…", rigs.calibrate_button, "Ctrl+K")
        background = entry(menu, "Record a &background…", partial(rigs.calibrate, "background"))
        calibrate.enabledChanged.connect(background.setEnabled)
        background.setEnabled(calibrate.isEnabled())
        add_checks(menu, window)
        menu.addSeparator()
        menu.addActions(rigs.more.menu().actions())

    def _help(self, menu: QMenu) -> None:
        entry(menu, "&Manual", partial(self._open_manual, "window.md"), "F1")
        entry(menu, "Your &first measurement", partial(self._open_manual, "first-measurement.md"))
        entry(menu, "&Keys", partial(self._open_manual, "window.md#keys"))
        menu.addSeparator()
        entry(
            menu, "Show the &log's folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(log_folder()))
        )
        menu.addAction(f"DuoHolo {__version__}").setEnabled(False)

    def _enable_pages(self, pages: list[QAction]) -> None:
        for index, action in enumerate(pages):
            action.setEnabled(self._window.pages.isTabEnabled(index))

    def _view_in_sight(self) -> MapView:
        window = self._window
        views = window.live.views[0], window.hologram.raw, window.maps.view, window.compare.views[0]
        return views[window.pages.currentIndex()]

    def _show_map(self, name: str) -> None:
        self._window.pages.setCurrentWidget(self._window.maps)
        self._window.maps.board.choose(name)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in self._window.preferences.recent():
            entry(
                menu,
                f"{path.name} ({path.parent})".replace("&", "&&"),
                partial(self._window.opener.open, path),
            )
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def _compare(self) -> None:
        self._window.pages.setCurrentWidget(self._window.compare)
        self._window.compare.keep_chosen()

    def _show_folder(self) -> None:
        if chosen := self._window.selection.entry:
            QDesktopServices.openUrl(QUrl.fromLocalFile(chosen.parent))

    def _open_manual(self, link: str) -> None:
        try:
            self.manual = self.manual or Manual(self._window, manual_folder())
        except DuoHoloError as error:
            show_error(self._window, error)
        else:
            self.manual.turn_to(link)
