"""The owner of the devices. Each has a thread; commands return a `Future` at once."""

from app.instrument.instrument import Instrument
from app.instrument.owner import Health, State

__all__ = ["Health", "Instrument", "State"]
