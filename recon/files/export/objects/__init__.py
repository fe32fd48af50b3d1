"""Tables, label images and plots of the cells, lenses or plateaus that were found."""
