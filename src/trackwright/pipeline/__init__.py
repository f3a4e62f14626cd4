"""Whole jobs, from source to file."""
