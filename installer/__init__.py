"""Building the installers, and checking an installed copy. None of this is part of the app."""
