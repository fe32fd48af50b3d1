"""Commands that work on saved results. None loads torch."""
