"""Trajectories in metres: cameras, the ground, reconstruction, synchronisation, counts and the viewer."""
