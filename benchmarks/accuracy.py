"""Score the built-in tracker on every suite's `val` split, beside the best peer that `peers.csv` lists for it.

TRACKWRIGHT_DATA=... python benchmarks/accuracy.py [MODEL]
"""

import csv
import os
import sys
from pathlib import Path

import numpy as np

import trackwright as tw
from trackwright.learning.events import Ledger

DATA = Path(os.environ["TRACKWRIGHT_DATA"])
CONFIDENCE_BINS = (0, 0.7, 0.9, 0.99, 1.01)


def best_peer(suite, mode):
    with (DATA / "peers.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (row["suite"], row["mode"]) == (suite, mode)]
    return max(rows, key=lambda row: float(row["HOTA"]))


def links(truth, tracks):
    """Each link's confidence and whether it is right, where both its boxes are on labelled objects."""
    tracks = tracks[~tracks.filled]
    order = np.lexsort((tracks.frame, tracks.id))
    objects, confidence = Ledger(truth.by_frame(), tracks).identities[order], tracks.link_confidence[order]
    known = ~np.isnan(confidence[1:]) & (objects[1:] >= 0) & (objects[:-1] >= 0)
    return np.column_stack([confidence[1:], objects[1:] == objects[:-1]])[known]


def main(model=None):
    suites = {folder.parent.name: folder for folder in [*sorted(DATA.glob("boxes/*/val")), DATA / "video/val"]}
    judged = []
    for online, mode in ((True, "online"), (False, "interpolated")):
        print("\n| Suite | HOTA | Lead | MOTA | IDF1 | IDSW | Best peer | Its HOTA | Its IDSW |")
        totals = []
        for suite, folder in suites.items():
            tracks = {each.name: tw.track(each, online=online, model=model) for each in folder.iterdir()}
            ours, peer = tw.evaluate(folder, tracks).combined, best_peer(suite, mode)
            lead = ours["HOTA"] - float(peer["HOTA"])
            totals.append((ours["HOTA"], lead, ours["IDSW"], int(peer["IDSW"])))
            figures = f"{ours['HOTA']:.1f} | {lead:+.1f} | {ours['MOTA']:.1f} | {ours['IDF1']:.1f} | {ours['IDSW']}"
            print(f"| {suite} | {figures} | {peer['peer']} | {float(peer['HOTA']):.1f} | {peer['IDSW']} |")
            if not online:
                judged += [links(tw.read_truth(folder / name / "gt/gt.txt"), table) for name, table in tracks.items()]
        (hota, lead, _, _), (_, _, switches, theirs) = np.mean(totals[:-1], 0), np.sum(totals[:-1], 0)
        print(f"| All but video | {hota:.1f} | {lead:+.1f} | | | {switches:.0f} | | {hota - lead:.1f} | {theirs:.0f} |")

    confidence, right = np.concatenate(judged).T
    print("\n| Links | Mean confidence | Right |")
    for place in range(1, len(CONFIDENCE_BINS)):
        chosen = np.digitize(confidence, CONFIDENCE_BINS) == place
        print(f"| {chosen.sum():,} | {confidence[chosen].mean():.3f} | {right[chosen].mean():.3f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
