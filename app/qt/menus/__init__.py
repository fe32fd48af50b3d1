"""The menu bar, which holds every action and its key, and the manual."""
