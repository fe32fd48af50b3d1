"""The list of captures: finding, labelling, renaming and binning them."""
