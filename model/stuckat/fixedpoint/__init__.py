"""Two's-complement formats and the rounding between them."""
