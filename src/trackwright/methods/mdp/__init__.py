"""The MDP tracker of Xiang, Alahi and Savarese, with the re-identification and rewind of Rewind to Track."""
