"""What a hologram shows of the instrument before any fit: distance, shift, power and the reference arm."""
