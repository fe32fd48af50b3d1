"""A map on the screen, and what is drawn and dragged on it."""
