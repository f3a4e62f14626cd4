"""HOTA, CLEAR, Identity, the list of errors, and the page that explains them."""
