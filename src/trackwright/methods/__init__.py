"""The papers' trackers."""
