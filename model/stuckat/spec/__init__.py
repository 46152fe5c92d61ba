"""The specification: what a design computes, and how it can fail. It is plain NumPy, with no speed trick."""
