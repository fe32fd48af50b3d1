"""The controls of the rig in use."""
