"""From raw pixels to intensities: the mosaic, the crosstalk, the illumination and the noise."""
