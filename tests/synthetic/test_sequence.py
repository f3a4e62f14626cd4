import numpy as np

from trackwright.core.tables import Detections
from trackwright.io.formats import read_detections, read_truth
from trackwright.io.sources import find_source
from trackwright.synthetic.painting import paint_frames
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.synthetic.sequence import write_sequence

SETTINGS = SceneSettings(seconds=0.8, fps=12.5, frame_size=(320, 180))


def test_a_saved_scene_reads_back_as_a_sequence(tmp_path):
    scene = generate_scene(0, SETTINGS)
    source = find_source(write_sequence(scene, tmp_path / "plaza"))
    assert (source.name, source.fps, source.frame_size, source.length) == ("plaza", 12.5, (320, 180), 10)
    truth = read_truth(source.truth)
    assert np.array_equal(truth.id, scene.truth.id)
    np.testing.assert_allclose(truth.box, scene.truth.box, atol=0.02)
    assert 0.5 < len(read_detections(source.detections)) / len(truth) < 1.5
    for saved, painted in zip(source.frames(), paint_frames(scene), strict=True):
        assert abs(saved.image.astype(int) - painted).mean() < 6


def test_a_scene_can_be_saved_with_given_detections_and_no_pixels(tmp_path):
    scene = generate_scene(0, SETTINGS)
    given = Detections(frame=[2], box=[[1, 2, 30, 40]], score=[0.5])
    source = find_source(write_sequence(scene, tmp_path, given, video=False))
    assert (source.pixels, source.frame_size, source.length) == (None, (320, 180), 10)
    assert read_detections(source.detections).box.tolist() == [[1, 2, 30, 40]]
