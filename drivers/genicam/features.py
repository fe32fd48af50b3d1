"""A camera's GenICam features, by their standard (SFNC) names. Any of them may be absent."""

import math
from collections.abc import Iterator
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
    # Basler's presets bring a colour matrix and a gamma of their own, under a name for each series.
    "LightSourcePreset": "Off",
    "BslLightSourcePreset": "Off",
    "LightSourceSelector": "Off",
    "BslColorSpace": "Off",
    "BslColorSpaceMode": "RGB",
    "BalanceRatio": 1.0,  # after the presets, which change it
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
BEFORE_THE_FORMAT = (
    "ReverseX",
    "ReverseY",
    "BinningHorizontal",
    "BinningVertical",
    "DecimationHorizontal",
    "DecimationVertical",
)
"""These change which pixel formats, and which Bayer orders, are on offer."""
SELECTORS = {
    "BalanceRatio": "BalanceRatioSelector",
    "LUTEnable": "LUTSelector",
    "ColorTransformationEnable": "ColorTransformationSelector",
}
"""These features have a value for each entry of their selector."""
MASTER_GAINS = ("All", "AnalogAll", "DigitalAll")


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
        wanted, found = {}, {}
        for name, value in RAW_SETTINGS.items():
            for entry in self._each_entry(SELECTORS.get(name, "")):
                if self.node(name) is not None:
                    self.offer(name, value)
                    wanted[name + entry], found[name + entry] = value, self.get(name, value)
        if found.get("GammaEnable") is False:
            found.pop("Gamma", None)
        return _report(wanted, found)

    def neutralise_gains(self) -> tuple[dict[str, str], list[str]]:
        """Take every gain to 0 dB, leave the master selected, and report the others as above."""
        any(self.offer("GainSelector", name) for name in MASTER_GAINS)
        master, wanted, found = self.get("GainSelector", ""), {}, {}
        factors = (node := self.node("Gain")) is not None and gain_is_factor(node)
        for entry in self._each_entry("GainSelector"):
            if entry != master and (node := self.node("Gain")) is not None:
                neutral = 1.0 if gain_is_factor(node) or (factors and node.unit.lower() != "db") else 0.0
                if self.writable(node):
                    self.set_nearest(node, neutral)
                wanted[f"Gain{entry}"], found[f"Gain{entry}"] = neutral, round(node.value, 3)
        self.offer("GainSelector", master)
        if self.writable(node := self.node("Gain")):
            self.set_nearest(node, float(factors))
        return _report(wanted, found)

    def _each_entry(self, selector: str) -> Iterator[str]:
        """Select each entry in turn. Without the selector there is one, which has no name."""
        if (node := self.node(selector) if selector else None) is None:
            yield ""
        else:
            yield from (entry for entry in node.symbolics if self.offer(selector, entry))

    def use_software_trigger(self) -> bool:
        """Switch off any trigger that other software left on, and take the software one if there is one."""
        for _ in self._each_entry("TriggerSelector"):
            self.offer("TriggerMode", "Off")
        starts = (self.offer("TriggerSelector", trigger) for trigger in ("FrameStart", "ExposureStart"))
        if self.node("TriggerSelector") is not None and not any(starts):
            return False
        return (
            hasattr(self._nodes, "TriggerSoftware")
            and self.offer("TriggerSource", "Software")
            and self.offer("TriggerMode", "On")
        )


def gain_is_factor(node: Any) -> bool:
    """The standard leaves the unit of gain to the maker: most use dB, some a factor from 1 up."""
    return bool(node.unit.lower() != "db" and node.min > 0)


def _report(wanted: dict[str, Any], found: dict[str, Any]) -> tuple[dict[str, str], list[str]]:
    stuck = [name for name in found if found[name] != wanted[name]]
    warnings = [f"{name} stays at {found[name]}, where raw frames need {wanted[name]}." for name in stuck]
    return {name: str(value) for name, value in found.items()}, warnings
