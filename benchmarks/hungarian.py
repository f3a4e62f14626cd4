"""Accuracy and time of the Deep Hungarian Network by matrix size, beside the softmax and exact assignment.

    python benchmarks/hungarian.py [NETWORK.safetensors ...]

Networks come from training/hungarian.py. Without one of the paper's size, an untrained one is timed.
The matrices are generated, from a seed that training does not use.
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import torch

from trackwright.learning.hungarian_training import exact_labels, generated_distances, softmax_association
from trackwright.methods import hungarian_network as dhn

SIZES = (2, 5, 10, 25, 50)
TEMPERATURES = (0.01, 0.03, 0.1)  # Any colder, and the softmax cuts off its largest logits.
SEED = 1234


def rows_right(pairs, labels):
    """The share of rows that get exact assignment's column, or none where it gives none."""
    chosen = np.zeros(labels.shape)
    for matrix, cells in zip(chosen, pairs, strict=True):
        matrix[cells] = 1
    return (chosen == labels.numpy()).all(-1).mean()


def balanced_accuracy(association, labels):
    """The published measure: each row keeps its largest value if that is over a half; ones and zeros weigh alike."""
    kept = (association == association.amax(-1, keepdim=True)) & (association > 0.5)
    return float(kept[labels == 1].float().mean() + (~kept)[labels == 0].float().mean()) / 2


def accuracy(soft, distances, labels):
    association = soft(distances)
    right = rows_right(map(dhn.discretise, association.numpy()), labels)
    return f"{100 * right:.1f} ({100 * balanced_accuracy(association, labels):.1f})"


def gated_accuracy(network, distances, labels):
    pairs = (dhn.associate(network, matrix, dhn.REJECT_DISTANCE) for matrix in distances.numpy())
    return f"{100 * rows_right(pairs, labels):.1f}"


def slopes(soft, distances, labels):
    """The share of cells whose association falls by 0.001 or more for 0.1 of its own distance: matched, and not."""
    repeated = distances.clone().requires_grad_()
    cell = torch.eye(distances[0].numel())[torch.arange(len(distances)) % distances[0].numel()].view_as(distances) > 0
    soft(repeated)[cell].sum().backward()
    steep, matched = repeated.grad[cell] < -0.01, labels[cell] > 0
    return f"{100 * steep[matched].float().mean():.0f}% | {100 * steep[~matched].float().mean():.0f}%"


def table(title, rows):
    print(
        f"\n| {title} | " + " | ".join(f"{size} x {size}" for size in SIZES) + " |\n" + "|---" * (len(SIZES) + 1) + "|"
    )
    for name, cells in rows:
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("networks", nargs="*", type=Path)
    parser.add_argument("--rows", type=int, default=2000, help="rows to score at each size")
    parser.add_argument("--cpu", action="store_true", help="measure processor time, for a machine that is busy")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rng = np.random.default_rng(SEED)
    matrices = [generated_distances(rng, arguments.rows // size, size, size) for size in SIZES]
    cases = [(distances, exact_labels(distances)) for distances in matrices]
    small = dhn.small_hungarian_network()
    networks = {"Small": small} | {path.stem: dhn.DeepHungarianNetwork.load(path) for path in arguments.networks}
    softmaxes = {f"Softmax at {heat}": partial(softmax_association, temperature=heat) for heat in TEMPERATURES}

    scorers = {name: partial(accuracy, soft) for name, soft in (networks | softmaxes).items()}
    scorers["Small, by component"] = partial(gated_accuracy, small)
    table("Rows right (balanced accuracy), %", ((name, [f(*case) for case in cases]) for name, f in scorers.items()))

    print("\n| Cells with a gradient, 5 x 5 | Matched | Unmatched |\n|---|---|---|")
    for name, soft in ({"Small": small} | softmaxes).items():
        print(f"| {name} | {slopes(soft, *cases[1])} |")

    if all(network.hidden_size != dhn.PAPER_HIDDEN_SIZE for network in networks.values()):
        networks["Paper's size"] = dhn.DeepHungarianNetwork().requires_grad_(False)
    timed = networks | {
        "Small, by component": lambda matrix: dhn.associate(small, matrix[0].numpy(), dhn.REJECT_DISTANCE),
        "Softmax": partial(softmax_association, temperature=TEMPERATURES[0]),
        "Exact": lambda matrix: dhn.associate_exactly(matrix[0].numpy()),
    }

    def milliseconds(function, distances):
        clock = time.process_time if arguments.cpu else time.perf_counter
        runs = [timeit.timeit(partial(function, matrix[None]), timer=clock, number=1) for matrix in distances[:5]]
        return f"{1000 * np.median(runs):.2f}"

    table("Milliseconds", ((name, [milliseconds(f, each) for each in matrices]) for name, f in timed.items()))


if __name__ == "__main__":
    main()
