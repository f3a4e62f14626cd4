import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import trackwright as tw
from trackwright.io.sources import Source, find_source
from trackwright.learning.apprenticeship import train_mdp
from trackwright.learning.apprenticeship_lessons import Lesson
from trackwright.learning.recording import Recording
from trackwright.methods.mdp.policies import LOOK_FEATURE, Evidence, Rewards, default_model
from trackwright.synthetic.detector import SimulatedDetector, simulate_detections
from trackwright.synthetic.scene import generate_scene
from trackwright.synthetic.sequence import write_sequence
from trackwright.synthetic.settings import SceneSettings

SETTINGS = SceneSettings(seconds=3, frame_size=(640, 360), objects=7, occluders=1)
CARELESS = SimulatedDetector(miss_rate=0.2, jitter=0.05, false_rate=0.5, false_seconds=0.6, score_noise=0.4)


@cache
def recording(seed):
    scene = generate_scene(seed, SETTINGS)
    rng = np.random.default_rng(seed)
    detections = simulate_detections(scene.truth, scene.frame_size, scene.fps, rng, CARELESS, scene.visibility)
    blind = Recording.of(Source("scene", Path("scene"), given_fps=scene.fps), scene.truth, detections)
    return replace(blind, frame_size=scene.frame_size)


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    scene = generate_scene(1, replace(SETTINGS, seconds=1.2))
    source = find_source(write_sequence(scene, tmp_path_factory.mktemp("filmed")))
    return Recording.of(source, tw.read_truth(source.truth), tw.read_detections(source.detections))


def never_linking():
    lost = np.zeros_like(default_model().weights["lost"])
    lost[:, -1] = -1
    return tw.Model("mdp", default_model().weights | {"lost": lost})


def scores(model):
    unseen = recording(9)
    return tw.evaluate(unseen.truth, tw.track(unseen.boxes, model=model, fps=unseen.fps)).combined


@pytest.mark.parametrize("polling", [False, True])
def test_a_poor_policy_learns_to_link_and_to_reject_false_boxes(polling):
    before, after = scores(never_linking()), scores(train_mdp([recording(1)], never_linking(), polling=polling))
    assert after["IDF1"] > before["IDF1"] + 10
    assert after["CLR_FP"] < 0.8 * scores(default_model())["CLR_FP"]


def test_the_parallel_form_finishes_in_fewer_refits_and_steps_than_polling():
    parallel, polling = [], []
    train_mdp([recording(1), recording(2)], group_length=0, report=parallel.append)
    train_mdp([recording(1), recording(2)], group_length=0, polling=True, report=polling.append)
    first_pass = max(polling, key=lambda progress: progress.finished)
    assert parallel[-1].finished == 1
    assert parallel[-1].refits < first_pass.refits
    assert parallel[-1].steps < first_pass.steps


def test_an_apprentice_resumes_where_it_failed_and_is_helped_past_it_in_the_end(tmp_path):
    lesson, rewards = Lesson(recording(1), tmp_path / "film"), Rewards.of(never_linking())
    stuck = lesson.sweep(lesson.apprentices(), rewards).failed[0]
    number = stuck.number
    again = lesson.sweep([stuck], rewards)
    assert (again.steps, again.failed, stuck.number) == (1, [stuck], number)
    for _ in range(10):
        lesson.sweep([stuck], rewards)
    assert stuck.number > number


def test_other_processes_give_the_same_model(filmed):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        shared = train_mdp([filmed, recording(1)], executor=pool, group_length=2)
    for name, values in train_mdp([filmed, recording(1)], group_length=2).weights.items():
        np.testing.assert_array_equal(shared.weights[name], values)


def test_a_recording_trains_the_weights_for_its_own_evidence(filmed):
    lost, usual = train_mdp([filmed], reidentify=False).weights["lost"], default_model().weights["lost"]
    assert [kind for kind in Evidence if (lost[kind] != usual[kind]).any()] == [Evidence.PIXELS]
    assert lost[Evidence.PIXELS, LOOK_FEATURE] == 0


def test_a_part_of_a_recording_has_its_own_pixels(filmed):
    images = [frame.image for frame in filmed.part(np.array([20, 22, 5])).observations(with_images=True)]
    np.testing.assert_array_equal(images, [filmed.source.footage.image(number) for number in (20, 22, 5)])


def test_an_unmatched_box_teaches_nothing_where_labels_may_be_lacking(tmp_path):
    whole = recording(1)
    one = replace(whole, truth=whole.truth[whole.truth.id == np.bincount(whole.truth.id).argmax()])

    def labels(labelled):
        lesson = Lesson(labelled, tmp_path / "film")
        links = lesson.sweep(lesson.apprentices(), Rewards.of(default_model()), review=True).samples
        return set(np.concatenate(links)[:, -1]), set(lesson.active_samples()[1]) - {0}

    assert labels(one) == ({-1, 1}, {-1, 1})
    assert labels(replace(one, complete=np.zeros_like(one.complete))) == ({1}, {1})


def test_what_cannot_be_learned_from_is_refused():
    whole = recording(1)
    with pytest.raises(tw.InputError, match="no detections"):
        train_mdp([replace(whole, detections=None)])
    for nothing in ([], [replace(whole, detections=whole.boxes[:0])], [replace(whole, truth=whole.truth[:0])]):
        with pytest.raises(tw.InputError, match="nothing to learn"):
            train_mdp(nothing)
    with pytest.raises(tw.InputError, match="'builtin' model"):
        train_mdp([whole], tw.Model.untrained())


def test_the_papers_pair_is_tracked_about_as_well_as_in_the_paper(data):
    source = find_source(data / "video/train/TUD-Stadtmitte")
    acf = tw.read_detections(source.path / "det/det-acf.txt")
    model = train_mdp([Recording.of(source, tw.read_truth(source.truth), acf)])
    campus = data / "video/val/TUD-Campus"
    tracks = tw.track(campus, campus / "det/det-acf.txt", model=model)
    assert tw.evaluate(campus / "gt/gt.txt", tracks).combined["MOTA"] > 57.6 - 3
