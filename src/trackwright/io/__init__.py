"""Video, sequences, rendering and file formats."""
