"""A scene in the browser, and as files for other programs."""
