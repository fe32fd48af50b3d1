"""Work that runs beside the window: the job queue, live views, time-lapse and the day's captures. No Qt."""
