"""The editor: edits and their store, doubts, learning from edits, the server and its page."""
