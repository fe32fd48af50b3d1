"""What a thickness map stands for: its transmission, its step edges and its bare substrate."""
