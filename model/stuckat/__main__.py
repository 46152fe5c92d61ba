"""`python -m stuckat`."""

from stuckat.cli.main import main

main()
