"""SEAT's Table 4 for the built-in model: short trainings with each part of the loss, scored online on `val`.

TRACKWRIGHT_DATA=... python training/ablation.py
"""

from dataclasses import replace

import numpy as np
import recipe

from trackwright.learning.validation import scores_of
from trackwright.tracking.model import Model

LOSSES = {"L_m": (0, 0), "L_m + L_fp": (1, 0), "L_m + L_fn": (0, 1), "L_m + L_fp + L_fn": (1, 1)}
SCHEDULE = replace(recipe.SHORT, online_rounds=8, rewind_rounds=0, clips_a_round=50, steps_a_round=100)
SEEDS = range(3)


def row(name, models, suites):
    """Ratios are means over the suites and counts are totals; then the mean and deviation over the seeds."""
    scores = [[scores_of([(each, model) for each in suite], online=True) for suite in suites] for model in models]
    cells = []
    for field in ("HOTA", "MOTA", "IDF1", "CLR_FP", "CLR_FN", "IDSW"):
        values = np.array([[suite[field] for suite in seed] for seed in scores])
        if field in ("HOTA", "MOTA", "IDF1"):
            cells.append(f"{values.mean():.1f} ± {values.mean(1).std():.1f}")
        else:
            cells.append(f"{values.sum(1).mean():,.0f}")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    training, suites = recipe.training_set(), list(recipe.suites("val").values())
    print("| Loss | HOTA | MOTA | IDF1 | FP | FN | IDSW |")
    row("No learning", [Model.untrained()], suites)
    for name, (alpha, beta) in LOSSES.items():
        schedules = [replace(SCHEDULE, alpha=alpha, beta=beta, seed=seed) for seed in SEEDS]
        row(name, [recipe.train(training, schedule) for schedule in schedules], suites)


if __name__ == "__main__":
    main()
