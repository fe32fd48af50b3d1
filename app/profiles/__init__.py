"""Named rig profiles: the optics, the devices and their dated calibration."""

from app.profiles.profile import SIMULATED, Profile, make_capture, simulated_profile
from app.profiles.store import (
    delete_profile,
    last_profile,
    load_profile,
    profile_names,
    remember_profile,
    save_profile,
)

__all__ = [
    "SIMULATED",
    "Profile",
    "delete_profile",
    "last_profile",
    "load_profile",
    "make_capture",
    "profile_names",
    "remember_profile",
    "save_profile",
    "simulated_profile",
]
