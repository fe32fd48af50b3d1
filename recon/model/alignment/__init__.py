"""What a hologram shows of how the bench stood: its distance, its shift and the phase of the arm."""
