"""What the panels share and watch: the rig in use, the chosen capture and the reconstructions under way."""
