"""HOTA, CLEAR, Identity and the list of errors."""
