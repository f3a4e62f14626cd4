"""Raw video: the detector runs on keyframes, and the tracks are carried through the frames between."""
