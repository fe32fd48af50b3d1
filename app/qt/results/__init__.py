"""The pages that show a saved capture and its results."""
