"""The reconstruction methods. Each is a generator of `Step`s that returns an `Estimate`."""
