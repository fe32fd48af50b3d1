"""Loading vendors' libraries, which may be missing and are not always well behaved."""

import importlib
import sys
import threading
import warnings
from typing import Any

from drivers.errors import LibraryMissing

_lock = threading.Lock()


def import_vendor(module: str, advice: str) -> Any:
    """Import a module without its warnings, and undo its changes to the warning filters."""
    with _lock:
        if loaded := sys.modules.get(module):
            return loaded
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return importlib.import_module(module)
            except (ImportError, OSError) as error:
                raise LibraryMissing(advice) from error
