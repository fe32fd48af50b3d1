"""The dark look, for a dark lab: colours, icons and the style sheet."""

from pathlib import Path

import pyqtgraph as pg
import qtawesome
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import resources

BACKGROUND = "#111418"
PANEL = "#1a1e24"
RAISED = "#272d36"
HOVER = "#323a45"
BORDER = "#2e353f"
TEXT = "#d9dee5"
MUTED = "#8d97a5"
DISABLED = "#565f6b"
ACCENT = "#4aa3f0"
GOOD = "#5cc48b"
WARNING = "#e8b34e"
DANGER = "#f07068"

ICONS = Path(resources.__file__).parent / "icons"

_STYLE = f"""
QWidget {{ font-size: 12px; }}
QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {HOVER}; padding: 4px; }}
QLabel[role="title"] {{ font-size: 16px; font-weight: 600; }}
QLabel[role="heading"] {{ color: {MUTED}; font-size: 11px; font-weight: 600; }}
QLabel[role="muted"] {{ color: {MUTED}; }}
QLabel[role="digits"] {{ font-size: 36px; font-weight: 300; }}
QLabel[role="good"] {{ color: {GOOD}; }}
QLabel[role="warning"] {{ color: {WARNING}; }}
QLabel[role="danger"] {{ color: {DANGER}; }}
QLabel[role="hint"] {{ background: rgba(17, 20, 24, 225); border-radius: 4px; padding: 4px 8px; }}
QLabel[role="badge"] {{
    color: {WARNING}; border: 1px solid {WARNING}; border-radius: 3px; padding: 1px 6px;
    font-size: 10px; font-weight: 600;
}}
QPushButton {{
    background: {RAISED}; border: 1px solid {BORDER}; border-radius: 4px; padding: 4px 9px; min-height: 16px;
}}
QPushButton:hover {{ background: {HOVER}; }}
QPushButton:focus {{ border-color: {MUTED}; outline: none; }}
QPushButton:pressed, QPushButton:checked {{ background: #1f3a55; border-color: {ACCENT}; }}
QPushButton[role="primary"] {{ background: #2272b8; border-color: #2272b8; color: white; font-weight: 600; }}
QPushButton[role="primary"]:hover {{ background: #2b83cf; }}
QPushButton[role="danger"] {{ background: #a5342f; border-color: #a5342f; color: white; font-weight: 600; }}
QPushButton[role="danger"]:hover {{ background: #bf3e38; }}
QPushButton[role="flat"] {{ background: transparent; border-color: transparent; }}
QPushButton[role="flat"]:hover {{ background: {HOVER}; }}
QPushButton[role="flat"]:checked {{ background: #1f3a55; }}
QPushButton:disabled {{ background: {PANEL}; border-color: {BORDER}; color: {DISABLED}; }}
QPushButton[role="flat"]:disabled {{ background: transparent; border-color: transparent; }}
QLineEdit, QAbstractSpinBox, QComboBox, QPlainTextEdit {{
    background: {BACKGROUND}; border: 1px solid {BORDER}; border-radius: 4px; padding: 3px 6px;
    min-height: 16px; selection-background-color: #2272b8;
}}
QLineEdit:focus, QAbstractSpinBox:focus, QComboBox:focus, QPlainTextEdit:focus {{ border-color: {ACCENT}; }}
QAbstractSpinBox::up-button, QAbstractSpinBox::down-button {{ width: 0; border: none; }}
QComboBox::drop-down {{ border: none; width: 18px; }}
QComboBox::down-arrow {{ image: url("{(ICONS / "chevron.svg").as_posix()}"); width: 10px; height: 10px; }}
QCheckBox::indicator {{
    width: 13px; height: 13px; border: 1px solid {DISABLED}; border-radius: 3px; background: {BACKGROUND};
}}
QRadioButton::indicator {{
    width: 12px; height: 12px; border: 1px solid {MUTED}; border-radius: 7px; background: {BACKGROUND};
}}
QRadioButton::indicator:checked {{ width: 6px; height: 6px; border: 4px solid {ACCENT}; }}
QCheckBox::indicator:checked {{
    background: #2272b8; border-color: #2272b8; image: url("{(ICONS / "tick.svg").as_posix()}");
}}
QTabWidget::pane {{ border: none; border-top: 1px solid {BORDER}; }}
QTabBar {{ qproperty-drawBase: 0; outline: none; }}
QTabBar::tab {{ color: {MUTED}; padding: 7px 11px; border-bottom: 2px solid transparent; }}
QTabBar::tab:hover {{ color: {TEXT}; }}
QTabBar::tab:selected {{ color: {TEXT}; border-bottom-color: {ACCENT}; }}
QTabBar::tab:disabled {{ color: {DISABLED}; }}
QProgressBar {{
    background: {RAISED}; border: none; border-radius: 3px; max-height: 6px; color: transparent;
}}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QSlider::groove:horizontal {{ height: 4px; background: {HOVER}; border-radius: 2px; }}
QSlider::handle:horizontal {{ background: {ACCENT}; width: 12px; margin: -4px 0; border-radius: 6px; }}
QSlider::handle:horizontal:disabled {{ background: {DISABLED}; }}
QScrollArea, QGraphicsView {{ border: none; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 8px; }}
QScrollBar:horizontal {{ height: 8px; }}
QScrollBar::handle {{ background: {HOVER}; border-radius: 4px; min-height: 24px; min-width: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
QListView, QTableView, QTreeView {{ background: {BACKGROUND}; border: none; outline: none; }}
QListView::item:selected, QTableView::item:selected {{ background: #1f3a55; color: {TEXT}; }}
QHeaderView::section, QTableCornerButton::section {{
    background: {PANEL}; color: {MUTED}; border: none; padding: 3px 6px;
}}
QToolBar {{ border: none; border-bottom: 1px solid {BORDER}; padding: 5px; spacing: 6px; }}
QStatusBar {{ border-top: 1px solid {BORDER}; color: {MUTED}; }}
QStatusBar::item {{ border: none; }}
QMenuBar {{ background: {PANEL}; }}
QMenuBar::item {{ background: transparent; padding: 3px 9px; }}
QMenuBar::item:selected {{ background: {HOVER}; }}
QMenu {{ background: {RAISED}; border: 1px solid {HOVER}; padding: 3px; }}
QMenu::item {{ padding: 4px 22px 4px 10px; }}
QMenu::item:selected {{ background: #2272b8; }}
QMenu::item:disabled {{ color: #737d8a; background: transparent; }}
QMenu::separator {{ height: 1px; background: {DISABLED}; margin: 3px 6px; }}
QPushButton::menu-indicator {{ width: 0; }}
QSplitter::handle {{ background: {BORDER}; }}
"""


def apply_theme(app: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    for roles, colour in (
        ((role.Base,), BACKGROUND),
        ((role.AlternateBase,), PANEL),
        ((role.Text, role.WindowText, role.ButtonText, role.HighlightedText), TEXT),
        ((role.PlaceholderText,), DISABLED),
        ((role.Highlight,), "#2272b8"),
        ((role.Link, role.Accent), ACCENT),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(DISABLED))
    app.setStyle("Fusion")
    app.setPalette(palette)
    app.setStyleSheet(_STYLE)
    app.setWindowIcon(QIcon(str(ICONS / "duoholo.svg")))
    pg.setConfigOptions(background=BACKGROUND, foreground=MUTED, imageAxisOrder="row-major", antialias=True)


def icon(name: str, colour: str = TEXT) -> QIcon:
    """Return the Material Design icon of that name."""
    found: QIcon = qtawesome.icon(f"mdi6.{name}", color=colour, color_disabled=DISABLED)
    return found


def wavelength_colour(wavelength_m: float) -> str:
    """Return a colour like the laser's own that can be read on the dark ground."""
    bands = ((440e-9, "#b08cff"), (500e-9, "#58a6ff"), (565e-9, "#5cc48b"), (605e-9, "#e8b34e"))
    return next((colour for below_m, colour in bands if wavelength_m < below_m), "#f07068")
