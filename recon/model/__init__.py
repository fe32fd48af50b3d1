"""The forward model that every solver shares: from a sample to the pixels that the camera records."""
