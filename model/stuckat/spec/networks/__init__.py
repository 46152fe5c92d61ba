"""Float and fixed-point networks: their arithmetic, their file and their data."""
