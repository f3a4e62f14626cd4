"""Cameras that see the ground, and the files that describe them."""
