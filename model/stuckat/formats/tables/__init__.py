"""Tables of data, as delimited text."""
