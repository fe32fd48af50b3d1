"""Stored results whose thickness rests on freely fitted absorption, which could fit any hologram."""

from collections.abc import Mapping
from typing import Any

_MARK = "Absorption was fitted freely"
VERDICT = f"Not quantitative: solve it again. {_MARK}, which can read objects far too thin."
"""Shown in the place of the stored one. It keeps the mark, so a saved copy is known for what it is."""


def is_outdated(about: Mapping[str, Any]) -> bool:
    """`about` is a result's JSON. A solver that names its model of the specimen has judged that model too."""
    return _MARK in about["verdict"] and "specimen" not in about["details"]
