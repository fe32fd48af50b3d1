"""The padded grid that fields are computed on: propagation, filters and smooth surfaces."""
