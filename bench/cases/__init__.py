"""A module for each part, with its list of CASES."""
