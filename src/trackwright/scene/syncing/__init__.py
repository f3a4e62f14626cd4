"""Several recordings of one event: one clock, and one identity for each person."""
