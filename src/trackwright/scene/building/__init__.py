"""A point cloud and camera paths from footage, levelled and in metres."""
