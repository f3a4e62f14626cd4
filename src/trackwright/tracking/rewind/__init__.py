"""Hindsight for the built-in tracker.

The online tracker sweeps a window of frames backward and forward (`opinions`). Links that both sweeps are sure of
make tracklets (`window`). The start of a tracklet is an observation group (`ends`), against which the open forward
links are decided (`joins`). Every box of the joined tracks is then judged and smoothed from both sides (`boxes`).
`rewinder` slides the window along, and `odds` lists the links that were weighed.
"""
