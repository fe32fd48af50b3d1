"""Which of Qt's files an installer ships. PySide6's wheel also holds modules that are under the GPL only."""

import re
from pathlib import Path, PurePath

# What the window, pyqtgraph and QtAwesome import, and what Linux's platform plugins link to. All are LGPL.
MODULES = {
    *("Core", "Gui", "OpenGL", "OpenGLWidgets", "Svg", "Test", "Widgets"),
    *("DBus", "WaylandClient", "WlShellIntegration", "XcbQpa"),
}
PLUGINS = {
    *("iconengines", "imageformats", "platforminputcontexts", "platforms", "platformthemes", "styles"),
    *("wayland-decoration-client", "wayland-graphics-integration-client", "wayland-shell-integration"),
    "xcbglintegrations",
}
_MODULE = re.compile(r"(?:lib)?Qt6(\w+)\.(?:dll|so)|Qt(\w+)\.(?:pyd|pyi|abi3\.so)")
_UNUSED = re.compile(r"virtualkeyboard|qpdf|qvnc|qeglfs|pyside6qml|\.exe$")
_UNUSED_FOLDERS = {"doc", "glue", "include", "libexec", "metatypes", "qml", "typesystems"}


def is_shipped(path: PurePath) -> bool:
    """Take a path within site-packages or within the bundle. Whatever is not Qt's is shipped."""
    in_qt = path.parts[0] == "PySide6"
    if (module := _MODULE.match(path.name)) and (in_qt or module[1]):
        return (module[1] or module[2]) in MODULES
    if not in_qt:
        return True
    if _UNUSED.search(path.name) or _UNUSED_FOLDERS.intersection(path.parts):
        return False
    return "plugins" not in path.parts or path.parent.name in PLUGINS


def prune(packages: Path) -> None:
    for path in list((packages / "PySide6").rglob("*")):
        if path.is_file() and not is_shipped(path.relative_to(packages)):
            path.unlink()
