"""The algorithms, one a file. Each sees the data only as a space."""
