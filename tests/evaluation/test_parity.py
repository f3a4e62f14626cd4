import numpy as np
import pytest
from reference_scores import trackeval_scores

import trackwright as tw

pytest.importorskip("trackeval", reason="install it with: pip install --no-deps trackeval")


def assert_parity(truth, results, protocol):
    sequences, combined = trackeval_scores(truth, results, protocol)
    ours = tw.evaluate(truth, results, protocol)
    assert ours.combined == pytest.approx(combined, abs=1e-9, rel=0)
    for name, expected in sequences.items():
        assert ours.sequences[name] == pytest.approx(expected, abs=1e-9, rel=0)


def write_crowd(rng, folder, result, grid):
    """Objects that keep running into each other, with holes on both sides. A coarse grid makes many exact ties."""
    length, count = 25, rng.integers(1, 9)
    frame, who = (axis.ravel() for axis in np.mgrid[1 : length + 1, :count])
    place = rng.uniform(0, 50, (count, 2)) + rng.normal(0, 3, (length, count, 2)).cumsum(0)
    box = np.c_[place.reshape(-1, 2), rng.uniform(20, 40, (count, 2))[who]]
    classes = rng.choice([1, 1, 1, 1, 1, 2, 3, 6, 7, 8, 12], count)
    flags = rng.random(len(box)) > 0.1
    classes[0] = 1

    def some(share):
        return np.flatnonzero((rng.random(len(box)) < share) & (rng.random(length + 1) > 0.1)[frame])

    def snap(boxes):
        return np.round(boxes / grid) * grid

    truth = np.c_[frame, who + 1, snap(box), flags, classes[who], np.ones(len(box))][some(0.9)]
    ids = 1 + rng.permuted(np.tile(np.arange(count), (4, 1)), axis=1)[frame // 7, who]
    found = np.c_[frame, ids, snap(box + rng.normal(0, 3, box.shape)), np.full((len(box), 4), -1)]
    twins = found[some(0.2)] + [0, 100, *[0] * 8]
    (folder / "gt").mkdir(parents=True)
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nseqLength={length}\n")
    np.savetxt(folder / "gt/gt.txt", rng.permutation(truth), "%.10g", ",")
    np.savetxt(result, rng.permutation(np.r_[found[some(0.8)], twins]), "%.10g", ",")


@pytest.mark.parametrize("protocol", ["MOT15", "MOT17", "MOT20"])
@pytest.mark.parametrize("grid", [0.01, 1, 10])
def test_generated_crowds_score_as_in_trackeval(tmp_path, protocol, grid):
    rng = np.random.default_rng([int(protocol[3:]), int(grid)])
    (tmp_path / "results").mkdir()
    for number in range(20):
        write_crowd(rng, tmp_path / f"truth/{number}", tmp_path / f"results/{number}.txt", grid)
    (tmp_path / "results/0.txt").write_text("")
    (tmp_path / "truth/1/gt/gt.txt").write_text("")
    assert_parity(tmp_path / "truth", tmp_path / "results", protocol)


@pytest.mark.parametrize(
    ("suite", "protocol"), [("boxes/mot17-sdp/val", "MOT17"), ("boxes/kitti-car/val", "MOT20"), ("mot15", "MOT15")]
)
def test_real_sequences_score_as_in_trackeval(data, tmp_path, suite, protocol):
    for folder in (data / suite).iterdir():
        given = folder / "det/det.txt"
        found = tw.read_detections(given if given.exists() else folder / "gt/gt.txt").by_frame()
        # Numbering each frame's boxes from the left makes a tracker with every kind of error.
        found = found[np.lexsort((found.box[:, 0], found.frame))]
        ids = np.arange(len(found)) - np.searchsorted(found.frame, found.frame)
        tw.Tracks(frame=found.frame, box=found.box, id=ids + 1).save(tmp_path / f"{folder.name}.txt")
    assert_parity(data / suite, tmp_path, protocol)
