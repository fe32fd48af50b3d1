"""Every task at every size, through Python, the command line and the window: its time and peak memory."""
