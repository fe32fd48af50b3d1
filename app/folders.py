"""Where the app keeps its files. `DUOHOLO_HOME` puts all of them under one folder."""

import os
from pathlib import Path

import platformdirs


def _folder(name: str, usual: Path) -> Path:
    home = os.environ.get("DUOHOLO_HOME")
    return Path(home, name) if home else usual


def settings_folder() -> Path:
    return _folder("settings", platformdirs.user_config_path("DuoHolo", appauthor=False))


def log_folder() -> Path:
    return _folder("logs", platformdirs.user_log_path("DuoHolo", appauthor=False))


def captures_folder() -> Path:
    return _folder("captures", platformdirs.user_documents_path() / "DuoHolo")
