"""Generated scenes and simulated detectors."""
