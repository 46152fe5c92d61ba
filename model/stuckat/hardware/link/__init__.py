"""The host's end of the UART link to a board, and a simulated board."""
