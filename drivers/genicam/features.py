"""A camera's GenICam features, by their standard (SFNC) names. Any of them may be absent."""

import math
from contextlib import suppress
from typing import Any

from drivers.common.vendor import import_vendor
from drivers.genicam.producers import INSTALL_HARVESTERS

RAW_SETTINGS: dict[str, str | bool | float] = {
    "AcquisitionMode": "Continuous",
    "ExposureAuto": "Off",
    "ExposureMode": "Timed",
    "GainAuto": "Off",
    "BalanceWhiteAuto": "Off",
    "BlackLevelAuto": "Off",
    "Gamma": 1.0,
    "GammaEnable": False,
    "LUTEnable": False,
    "ColorTransformationEnable": False,
    "TestPattern": "Off",
    "ReverseX": False,
    "ReverseY": False,
    "BinningHorizontal": 1,
    "BinningVertical": 1,
    "DecimationHorizontal": 1,
    "DecimationVertical": 1,
    "ChunkModeActive": False,
    "AcquisitionFrameRateEnable": False,  # a fixed rate caps the exposure
}


class Features:
    def __init__(self, node_map: Any) -> None:
        self._nodes = node_map
        self._genapi = import_vendor("genicam.genapi", INSTALL_HARVESTERS)

    def node(self, *names: str) -> Any:
        """Return the first of these features that can be read, or None."""
        nodes = (getattr(self._nodes, name, None) for name in names)
        return next((node for node in nodes if node is not None and self._genapi.is_readable(node)), None)

    def get(self, name: str, default: Any = None) -> Any:
        node = self.node(name)
        return default if node is None else node.value

    def writable(self, node: Any) -> bool:
        return node is not None and bool(self._genapi.is_writable(node))

    def offer(self, name: str, value: Any) -> bool:
        """Set a feature if the camera has it and takes the value. Return whether it has that value now."""
        if self.writable(node := self.node(name)) and node.value != value:
            genapi = self._genapi
            with suppress(
                genapi.AccessException, genapi.InvalidArgumentException, genapi.OutOfRangeException
            ):
                node.value = value
        return bool(self.get(name) == value)

    def set_nearest(self, node: Any, value: float) -> None:
        """Write the nearest value on the feature's grid. Integer features take nothing but Python's int."""
        integer = isinstance(node, self._genapi.IInteger)
        if integer or node.has_inc():
            steps = min(round((value - node.min) / node.inc), math.floor((node.max - node.min) / node.inc))
            value = node.min + steps * node.inc
        value = min(max(value, node.min), node.max)
        node.value = int(value) if integer else float(value)

    def execute(self, name: str) -> None:
        getattr(self._nodes, name).execute()

    def switch_processing_off(self) -> tuple[dict[str, str], list[str]]:
        """Return what was read back, and a warning for each setting that did not take."""
        wanted = {name: value for name, value in RAW_SETTINGS.items() if self.node(name) is not None}
        for name, value in wanted.items():
            self.offer(name, value)
        if self.get("GammaEnable") is False:
            wanted.pop("Gamma", None)
        found = {name: self.get(name, value) for name, value in wanted.items()}
        if (selector := self.node("BalanceRatioSelector")) is not None:
            for colour in selector.symbolics:
                if self.offer("BalanceRatioSelector", colour):
                    self.offer("BalanceRatio", 1.0)
                    wanted[f"BalanceRatio{colour}"] = 1.0
                    found[f"BalanceRatio{colour}"] = self.get("BalanceRatio", 1.0)
        stuck = [name for name in wanted if found[name] != wanted[name]]
        warnings = [f"{name} stays at {found[name]}, where raw frames need {wanted[name]}." for name in stuck]
        return {name: str(value) for name, value in found.items()}, warnings

    def use_software_trigger(self) -> bool:
        """Switch off any trigger that other software left on, and take the software one if there is one."""
        if (selector := self.node("TriggerSelector")) is not None:
            for trigger in selector.symbolics:
                if self.offer("TriggerSelector", trigger):
                    self.offer("TriggerMode", "Off")
            if not any(self.offer("TriggerSelector", trigger) for trigger in ("FrameStart", "ExposureStart")):
                return False
        return (
            hasattr(self._nodes, "TriggerSoftware")
            and self.offer("TriggerSource", "Software")
            and self.offer("TriggerMode", "On")
        )
