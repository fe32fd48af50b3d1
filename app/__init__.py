"""The application: instrument state, calibration, jobs, the command line and the window."""
