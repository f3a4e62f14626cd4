"""Line crossings, and visits to zones."""
