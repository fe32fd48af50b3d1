"""Measurements on a result's thickness map. None of it imports torch.

Positions are (x, y) in the pixels of that map, with (0, 0) at the centre of its top-left pixel.
Lengths are on the sample's side.
"""
