"""From a thickness map to numbered outlines, and the bare substrate between them."""
