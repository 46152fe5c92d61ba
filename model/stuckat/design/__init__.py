"""The thing under test: a network with its protection, its lanes, and the sites at which it can fail."""
