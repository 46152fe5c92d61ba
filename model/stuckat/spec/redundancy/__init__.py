"""Protection against faults: copies of the network and their combiner."""
