"""3-D lidars: their clouds, a point-cloud map, and how the one is fitted to the other."""
