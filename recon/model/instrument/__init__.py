"""The microscope as a list of parts with declared parameters, and the hologram that it forms."""
