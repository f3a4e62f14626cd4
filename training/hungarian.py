"""Rebuild the Deep Hungarian Network that ships, or train another. It needs no data.

python training/hungarian.py
python training/hungarian.py --hidden-size 256 --as-published --learning-rate 0.001 --steps 200 -o paper.safetensors
"""

import argparse
import logging
import time

import torch

from trackwright.learning.hungarian_training import train_hungarian_network
from trackwright.methods.hungarian_network import SMALL_HIDDEN_SIZE, SMALL_WEIGHTS, DeepHungarianNetwork


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", default=SMALL_WEIGHTS)
    parser.add_argument("--hidden-size", type=int, default=SMALL_HIDDEN_SIZE)
    parser.add_argument("--as-published", action="store_true", help="read the matrix as one sequence, not by line")
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--learning-rate", type=float, default=6e-3)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    network = DeepHungarianNetwork(arguments.hidden_size, by_line=not arguments.as_published)
    start = time.process_time()
    train_hungarian_network(network, arguments.steps, arguments.learning_rate).save(arguments.output)
    print(f"Wrote {arguments.output} after {time.process_time() - start:.0f} s of processor time")


if __name__ == "__main__":
    main()
