"""Where and how the arithmetic runs. Nothing here knows any optics."""
