"""Icons and default rig profiles."""
