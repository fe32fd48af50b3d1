"""The dialogs of the checks, and of combining several distances. Their logic is `app.checks`."""
