"""IDS uEye cameras, through pyueye."""
