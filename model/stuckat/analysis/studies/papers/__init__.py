"""The two papers' experiments, and their claims beside what is measured."""
