"""Mutation testing of hdl/*.v: `make mutants`."""
