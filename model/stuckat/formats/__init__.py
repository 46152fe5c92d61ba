"""Users' files, in and out: networks, tables, captures, fault lists and saved results."""
