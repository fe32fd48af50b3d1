"""What a metrologist asks of a reading: that other distances, repetition and a standard bear it out."""
