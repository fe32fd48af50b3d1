"""Finding the right fringe: several starts, chosen and repaired object by object."""
