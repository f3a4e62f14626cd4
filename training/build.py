"""Rebuild the built-in model, or train a short one with a whole domain left out and score it there.

    TRACKWRIGHT_DATA=... python training/build.py --jobs 2
    TRACKWRIGHT_DATA=... python training/build.py --leave-out cars -o no-cars.safetensors

Steer by the `train` rows. The `val` rows, which --report adds, are for reporting only.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import recipe

from trackwright.cli.messages import show_log
from trackwright.cli.workers import workers
from trackwright.io.progress import showing_progress
from trackwright.learning.validation import scores_of
from trackwright.tracking.model import BUILTIN_FILE

NOTES = {"data": "Research data sets, most of them for non-commercial use only. See docs/model-card.md."}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--leave-out", choices=recipe.DOMAINS)
    parser.add_argument("--report", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("-o", "--output", type=Path)
    given = parser.parse_args()
    output = given.output or (Path(f"no-{given.leave_out}.safetensors") if given.leave_out else BUILTIN_FILE)
    checkpoint = output.with_name(output.name + ".partial")
    schedule = replace(recipe.SHORT if given.leave_out else recipe.FULL, seed=given.seed)

    show_log()
    with showing_progress(), workers(given.jobs) as executor:
        model = recipe.train(recipe.training_set(given.leave_out), schedule, checkpoint, executor)
    replace(model, notes=NOTES).save(output)
    checkpoint.unlink()
    print("| Suite | Split | HOTA online | HOTA rewound |")
    for split in ("train", "val") if given.report else ("train",):
        for name, recordings in recipe.suites(split, given.leave_out).items():
            scores = (scores_of([(each, model) for each in recordings], online) for online in (True, False))
            print(f"| {name} | {split} |", *(f"{score['HOTA']:.1f} |" for score in scores))


if __name__ == "__main__":
    main()
