"""TrackEval's scores for a folder of sequences, in the form of ours."""

import configparser
from pathlib import Path

import numpy as np


def trackeval_scores(truth: Path, results: Path, protocol: str):
    """The figures of each sequence, and the combined ones."""
    import trackeval

    lengths = {}
    for path in sorted(truth.glob("*/seqinfo.ini")):
        info = configparser.ConfigParser()
        info.read(path)
        lengths[path.parent.name] = int(info["Sequence"]["seqLength"])
    quiet = {"PRINT_CONFIG": False}
    folders = {"GT_FOLDER": str(truth), "TRACKERS_FOLDER": str(results.parent), "TRACKERS_TO_EVAL": [results.name]}
    layout = {"TRACKER_SUB_FOLDER": "", "SKIP_SPLIT_FOL": True, "SEQ_INFO": lengths, "BENCHMARK": protocol}
    dataset = trackeval.datasets.MotChallenge2DBox(quiet | folders | layout)
    kinds = trackeval.metrics
    metrics = [kinds.HOTA(), kinds.CLEAR(dict(quiet)), kinds.Identity(dict(quiet)), kinds.Count()]
    sequences, combined = {name: {} for name in lengths}, {}
    data = {
        name: dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(results.name, name), "pedestrian")
        for name in lengths
    }
    for metric in metrics:
        each = {name: metric.eval_sequence(data[name]) for name in lengths}
        combined |= _summary(metric, metric.combine_sequences(each))
        for name in lengths:
            sequences[name] |= _summary(metric, each[name])
    return sequences, combined


def _summary(metric, result):
    return {
        field: result[field] if field in metric.integer_fields else 100 * float(np.mean(result[field]))
        for field in metric.summary_fields
    }
