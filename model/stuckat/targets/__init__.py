"""Where a design can run. Each target gives the same bits."""
