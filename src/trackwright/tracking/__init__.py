"""The built-in tracker: life cycle, motion, features, policy and rewind."""
