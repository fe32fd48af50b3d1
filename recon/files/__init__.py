"""Image readers, rig files, the capture file and the exporters. None of it imports torch."""
