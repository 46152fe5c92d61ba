"""A network's decisions against the data's labels."""
