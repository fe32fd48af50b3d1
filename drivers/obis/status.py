"""An OBIS's status and fault words, in plain words."""

FAULT, EMISSION, DELAY, HARDWARE_FAULT, WARMING_UP = (1 << bit for bit in (0, 1, 4, 5, 8))
EXTERNAL_MODE = 1 << 10
KEY_OFF, INTERLOCK_OPEN = 1 << 25, 1 << 26
"""A remote sets these two; with its key off it reports the interlock as open too."""

FAULTS = {
    0: "Its baseplate is too hot or too cold.",
    1: "Its diode's temperature is out of range.",
    2: "Its internal temperature is out of range.",
    3: "Its power supply has failed.",
    5: "It draws too much current.",
    9: "It has taken too long to warm up.",
    10: "Its cooler has failed.",
    13: "It cannot reach the set power.",
    15: "It has a fatal error.",
    17: "Its watchdog has reset it.",
    20: "Its power is too high.",
}


def is_faulty(status: int) -> bool:
    return bool(status & (FAULT | HARDWARE_FAULT))


def problems(status: int, faults: int) -> tuple[str, ...]:
    found = [sentence for bit, sentence in FAULTS.items() if faults >> bit & 1]
    if faults & ~sum(1 << bit for bit in FAULTS) or (is_faulty(status) and not found):
        found.append(f"It reports fault {faults:08X}; see Coherent's manual.")
    if status & KEY_OFF:
        found.append("Its key is turned off.")
    elif status & INTERLOCK_OPEN:
        found.append("Its interlock is open.")
    return tuple(found)


def waiting(status: int, on: bool) -> str:
    if on and status & EXTERNAL_MODE:
        return "It gives light only under external modulation."
    if status & WARMING_UP:
        return "Warming up."
    return "Light comes after the 5 s safety delay." if status & DELAY else ""
