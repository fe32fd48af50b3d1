"""The checks' entries in the menu bar. Their dialogs are loaded at the first use."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from app.qt.menus.actions import entry
from app.qt.widgets.dialogs import open_dialog

if TYPE_CHECKING:
    from app.qt.main_window import MainWindow


def add_checks(menu: QMenu, window: "MainWindow") -> None:
    def open_check(name: str) -> None:
        from app.qt.checks import kinds

        open_dialog(getattr(kinds, f"{name}Dialog")(window))

    actions = (
        entry(menu, "&Verify…", lambda: open_check("Verify")),
        entry(menu, "Re&peat…", lambda: open_check("Repeat")),
        entry(menu, "Step s&tandard…", lambda: open_check("Standard")),
    )

    def enable() -> None:
        for action in actions:
            action.setEnabled(not window.rig.busy)

    window.rig.changed.connect(enable)


def add_combining(menu: QMenu, window: "MainWindow") -> None:
    def choose() -> None:
        from app.qt.checks.combining import choose_other_distances

        choose_other_distances(window)

    action = entry(menu, "Open other &distances…", choose)
    action.setEnabled(False)
    window.selection.changed.connect(lambda: action.setEnabled(window.selection.opened is not None))
