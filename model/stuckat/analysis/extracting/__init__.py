"""Making the network of a user's design from the design itself: its words, and then its arithmetic."""
