"""Boxes, tables, sparse overlap and assignment: what every other part stands on."""
