import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from footage import busy_scene, recording

import trackwright as tw
from trackwright.learning.validation import scores_of
from trackwright.methods.mdp.policies import default_model
from trackwright.pipeline import train
from trackwright.synthetic.sequence import write_sequence
from trackwright.tracking.model import as_model


def too_narrow(detections):
    detections.box += np.outer(detections.box[:, 2] - detections.box[:, 0], [0.15, 0, -0.15, 0])
    return detections


def with_statues(detections):
    frames = np.unique(detections.frame)
    shake = np.random.default_rng(0).normal(0, 0.5, (4, len(frames), 4))
    statues = [
        tw.Detections(frame=frames, box=shake[n] + (150 * n, 20, 150 * n + 40, 60), score=0.95) for n in range(4)
    ]
    return tw.Detections.concatenate([detections, *statues])


def hota(model, fault=lambda detections: detections, online=False):
    return scores_of([(recording(20.0, 8, fault), as_model(model))], online)["HOTA"]


def same_weights(a, b):
    return all(np.array_equal(a.weights[name], b.weights[name]) for name in a.weights)


@pytest.mark.parametrize("fault", [too_narrow, with_statues])
def test_adapting_wins_back_most_of_what_a_detectors_fault_costs_on_other_footage(fault):
    model = tw.train(recording(20.0, 3, fault))
    assert model.notes["after"] > model.notes["before"]
    for online in (True, False):
        sound, faulty = hota(None, online=online), hota(None, fault, online)
        assert hota(model, fault, online) > (sound + faulty) / 2 > faulty + 1


def test_a_few_labelled_objects_teach_without_making_the_others_false():
    whole = recording(20.0, 3, too_narrow, complete_frames=np.empty(0, int))
    model = tw.train(replace(whole, truth=whole.truth[whole.truth.id % 3 == 0]))
    assert hota(model, too_narrow) > hota(None, too_narrow) + 5


def test_partial_labels_do_not_teach_it_to_show_false_boxes():
    def false_positives(model):
        return scores_of([(recording(20.0, 8, with_blips), as_model(model))], online=True)["CLR_FP"]

    def with_blips(detections):
        weak = detections[np.random.default_rng(0).random(len(detections)) < 0.5]
        return tw.Detections.concatenate([detections, replace(weak, box=weak.box + 25, score=0.05)])

    whole = recording(20.0, 3, with_blips, complete_frames=np.empty(0, int))
    policy = train.adapt(as_model(None).policy, [replace(whole, truth=whole.truth[whole.truth.id % 2 == 0])])
    assert false_positives(tw.Model.of_policy(policy)) < 1.2 * false_positives(None) + 10


def test_labels_on_every_tenth_frame_are_enough():
    whole = recording(20.0, 3, too_narrow, complete_frames=np.arange(10, 501, 10))
    model = tw.train(replace(whole, truth=whole.truth[whole.truth.frame % 10 == 0]))
    assert hota(model, too_narrow) > hota(None, too_narrow) + 5


def test_footage_without_labels_teaches_the_model_and_does_it_no_harm(tmp_path):
    busy_scene(20.0, 8)[1].save(tmp_path / "boxes.txt")
    model = tw.train(tmp_path / "boxes.txt", unlabelled=True)
    assert not same_weights(model, as_model(None))
    assert hota(model) > hota(None) - 1
    with pytest.raises(tw.InputError, match="without labels"):
        tw.train(tmp_path / "boxes.txt", unlabelled=True, method="mdp")


def test_the_old_model_is_kept_when_the_new_one_is_no_better(monkeypatch):
    monkeypatch.setattr(train, "adapt", lambda *_: tw.Model.untrained().policy)
    outcome = train.learn([recording(20.0)])
    assert not outcome.improved
    assert "old model is kept" in outcome.summary
    assert same_weights(outcome.model, as_model(None))


def test_the_seed_decides_the_model_whatever_runs_the_roll_outs():
    data = recording(fault=too_narrow)
    with ThreadPoolExecutor(2) as executor:
        assert same_weights(tw.train(data), tw.train(data, executor=executor))
    assert not same_weights(tw.train(data), tw.train(data, seed=1))


def test_the_command_adapts_without_torch_and_replaces_only_models(tmp_path):
    scene, detections = busy_scene()
    write_sequence(scene, tmp_path / "walk", too_narrow(detections[np.arange(len(detections))]), video=False)
    without_torch = "import sys; sys.modules['torch'] = None; from trackwright.cli.main import main; main()"

    def command(*arguments):
        given = [sys.executable, "-c", without_torch, "train", "walk", *arguments]
        return subprocess.run(given, cwd=tmp_path, capture_output=True, text=True)

    assert "HOTA on held-out frames went from" in command("-o", "model").stderr
    assert tw.Model.load(tmp_path / "model").notes["improved"]
    assert "not replaced" in command("-o", "walk/gt/gt.txt").stderr
    assert 'pip install "trackwright[torch]"' in command("-o", "model", "--event-aware").stderr


def test_unusable_data_is_refused_with_its_cause(tmp_path):
    scene, detections = busy_scene()
    write_sequence(scene, tmp_path / "bare", video=False)
    (tmp_path / "bare/det/det.txt").unlink()
    detections.save(tmp_path / "boxes.txt")
    with pytest.raises(tw.InputError, match=r"neither det/det\.txt nor pixels"):
        tw.train(tmp_path / "bare")
    with pytest.raises(tw.InputError, match=r"no gt/gt\.txt"):
        tw.train(tmp_path / "boxes.txt")
    with pytest.raises(tw.InputError, match="too little"):
        tw.train(recording().part(np.arange(1, 3)))
    with pytest.raises(tw.InputError, match="nothing to learn"):
        tw.train(recording(), method="lp2d")


class TestEventAware:
    @pytest.fixture
    def schedule(self):
        pytest.importorskip("torch")
        from trackwright.learning.training import Schedule

        return Schedule(online_rounds=2, rewind_rounds=1, clips_a_round=12, steps_a_round=60, varied=False)

    def test_training_from_scratch_moves_every_network_and_beats_the_hand_set_rules(self, schedule):
        model = train.train_event_aware(tw.Model.untrained(), [recording(20.0)], schedule)
        assert all(model.policy[name]["weight2"].any() for name in model.policy.dtype.names)
        assert hota(model, online=True) > hota(tw.Model.untrained(), online=True)

    def test_an_interrupted_training_resumes_to_the_same_model(self, schedule, tmp_path, monkeypatch):
        def run(checkpoint=None, schedule=schedule):
            return train.train_event_aware(as_model(None), [recording()], schedule, checkpoint=checkpoint)

        def interrupted(rounds, *_):
            yield next(rounds)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(train, "progress", interrupted)
            run(tmp_path / "partial")
        assert tw.Model.load(tmp_path / "partial").notes["rounds"] == 1
        with pytest.raises(tw.InputError, match="other data or settings"):
            run(tmp_path / "partial", replace(schedule, seed=1))
        assert same_weights(run(tmp_path / "partial"), run())

    def test_training_the_built_in_model_further_mends_a_detectors_fault(self, schedule):
        model = tw.train(recording(20.0, 3, too_narrow), event_aware=tw.EventAware(rounds=9))
        assert hota(model, too_narrow) > hota(None, too_narrow) + 5


def test_checking_mdp_says_once_that_it_had_no_pixels(monkeypatch, caplog):
    monkeypatch.setattr("trackwright.learning.apprenticeship.train_mdp", lambda *_, **__: default_model())
    with caplog.at_level("INFO"):
        train.learn([recording(2.0)], method="mdp")
    assert caplog.text.count("no pixels") == 1
