"""`scene build` on generated footage, whose cameras and people are known."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from trackwright.core.errors import InputError
from trackwright.io.footage import open_footage
from trackwright.io.video_writer import write_video
from trackwright.scene.building.build import build_scene
from trackwright.scene.building.folder import read_built
from trackwright.scene.building.keyframes import find_keyframes, has_parallax
from trackwright.scene.cameras.calibration import read_calibration
from trackwright.scene.cameras.colmap import is_level, read_model
from trackwright.scene.cloud import read_ply
from trackwright.scene.counting.count import count
from trackwright.scene.lift import lift
from trackwright.scene.trajectories import read_trajectories
from trackwright.scene.viewing.stage import load_stage
from trackwright.synthetic.event import GATHERING, Shot, generate_event
from trackwright.synthetic.sequence import write_sequence
from trackwright.synthetic.settings import View

pycolmap = pytest.importorskip("pycolmap")

VIEW = View(tilt_degrees=35, field_degrees=60, width=11)
SHOTS = {
    "walk": Shot(seconds=2.5, fps=10, view=replace(VIEW, speed=1.6, pan=0.12, pan_seconds=2, shake=0.003)),
    "fixed": Shot(seconds=0.6, fps=10, bearing_degrees=14, view=replace(VIEW, field_degrees=52, tilt_degrees=39)),
    "tripod": Shot(seconds=0.8, fps=10, bearing_degrees=-9, view=replace(VIEW, pan=0.12, pan_seconds=1)),
}


@pytest.fixture(scope="module")
def scenes():
    event = generate_event(3, list(SHOTS.values()), replace(GATHERING, frame_size=(512, 288), objects=8, occluders=3))
    return {name: filmed.scene for name, filmed in zip(SHOTS, event, strict=True)}


@pytest.fixture(scope="module")
def home(scenes, tmp_path_factory):
    """The sequences, and the scene that the walk makes."""
    home = tmp_path_factory.mktemp("event")
    for name, scene in scenes.items():
        write_sequence(scene, home / name)
    height = float(np.median(scenes["walk"].size[:, 2]))
    build_scene(home / "walk", home / "scene", tracks=scenes["walk"].truth, person_height=height)
    return home


@pytest.fixture
def copy(home, request):
    return shutil.copytree(home / "scene", home / request.node.name)


def errors(folder, scenes, *names):
    """For each video, the median metres from the truth, after the one turn and shift that fit the first best."""
    built, pairs = read_built(folder), []
    for name in names:
        found = read_trajectories(built.trajectories_file(name))
        assert found.placed.mean() > 0.7
        pairs.append((found.position[found.placed], np.pad(scenes[name].ground, ((0, 0), (0, 1)))[found.placed]))
    ours, theirs = (points.mean(0) for points in pairs[0])
    turn = Rotation.align_vectors(pairs[0][1] - theirs, pairs[0][0] - ours)[0]
    return [np.median(np.linalg.norm(turn.apply(found - ours) + theirs - true, axis=1)) for found, true in pairs]


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_moving_camera_puts_people_within_a_tenth_of_a_metre(home, scenes):
    assert errors(home / "scene", scenes, "walk")[0] < 0.1


def test_the_model_is_in_metres_with_its_ground_at_zero(home, scenes):
    model, cloud = read_model(home / "scene"), read_ply(home / "scene/cloud.ply")
    assert is_level(model) and len(cloud.points) == model.num_points3D() > 300
    paving = cloud.points[cloud.points[:, 2] < 0.3, 2]
    assert len(paving) > 200 and abs(np.median(paving)) < 0.02


def test_a_known_field_of_view_is_kept_and_gives_the_cameras_height(home, scenes, tmp_path):
    walk = scenes["walk"]
    options = {"tracks": walk.truth, "person_height": np.median(walk.size[:, 2]), "field_of_view": VIEW.field_degrees}
    camera = build_scene(home / "walk", tmp_path, **options).camera().camera
    assert camera.intrinsics == pytest.approx(walk.camera.intrinsics)
    assert camera.position[:, 2] == pytest.approx(walk.camera.position[:, 2], rel=0.03)


def test_no_feature_lies_on_a_tracked_person(home, scenes):
    truth = scenes["walk"].truth
    for image in read_model(home / "scene").images.values():
        boxes = truth.box[truth.frame == int(image.name[-10:-4])]
        pixels = np.array([point.xy for point in image.points2D])[:, None]
        assert len(boxes) and not ((pixels > boxes[:, :2] + 1) & (pixels < boxes[:, 2:] - 1)).all(2).any()


def test_frames_between_keyframes_follow_the_shaking(home, scenes):
    camera = read_calibration(home / "scene")
    assert len(camera.frames) == scenes["walk"].length > 2 * read_model(home / "scene").num_reg_images()
    offsets = Rotation.from_matrix(camera.camera.rotation.mT @ scenes["walk"].camera.rotation)
    assert np.degrees((offsets[1:] * offsets[:-1].inv()).magnitude()).max() < 0.1


def test_fixed_and_turning_cameras_are_added_without_touching_the_model(home, scenes, copy):
    before = contents(copy)
    names = "fixed", "tripod"
    build_scene([home / name for name in names], copy, tracks=[scenes[name].truth for name in names], add=True)
    assert max(errors(copy, scenes, "walk", *names)) < 0.12
    assert [file.name for file, data in before.items() if contents(copy)[file] != data] == ["scene.json"]
    assert read_calibration(copy, name="fixed").frames is None
    with pytest.raises(InputError, match="--name: walk, fixed, tripod"):
        read_calibration(copy)
    stage = load_stage(copy)
    assert len(set(zip(stage.trajectories.frame, stage.trajectories.id, strict=True))) == len(stage.trajectories)


def test_frames_without_a_rate_get_none_and_are_counted_by_name(home, scenes, copy, tmp_path):
    for number, _, image in open_footage(home / "fixed/video.mp4"):
        cv2.imwrite(str(tmp_path / f"{number}.png"), image)
    built = build_scene(tmp_path, copy, tracks=scenes["fixed"].truth, add=True)
    assert np.isnan(lift(built.tracks_file(tmp_path.name), copy, name=tmp_path.name).speed).all()
    assert count(copy, name="walk", zones=[[-50, -50, 50, 50]]).zones["zone 1"]["max_dwell_seconds"] > 2
    with pytest.raises(InputError, match="--name: walk"):
        count(copy, zones=[[-50, -50, 50, 50]])


def test_a_video_of_another_place_is_refused_and_changes_nothing(scenes, copy, tmp_path):
    noise = cv2.resize(np.random.default_rng(0).integers(0, 255, (36, 64, 3), np.uint8), (512, 288))
    write_video([noise] * 3, tmp_path / "elsewhere.mp4", 10)
    before = contents(copy)
    with pytest.raises(InputError, match="elsewhere and the model share too little"):
        build_scene(tmp_path / "elsewhere.mp4", copy, tracks=scenes["fixed"].truth[:0], add=True)
    assert contents(copy) == before


@pytest.fixture
def stranger(home, tmp_path):
    """The model as COLMAP might have left it: in text, tilted, and in a unit of its own."""
    model = read_model(home / "scene")
    model.transform(pycolmap.Sim3d(0.13, pycolmap.Rotation3d(np.array([2.0, 0.4, -0.7])), [1, 2, 3]))
    (tmp_path / "colmap").mkdir()
    model.write_text(tmp_path / "colmap")
    return tmp_path / "colmap"


def test_a_strangers_model_is_levelled_and_scaled_by_a_known_distance(home, scenes, stranger, tmp_path):
    pixels = scenes["fixed"].camera[0].project(np.array([[-3.0, 0, 0], [3, 1, 0]]))[0]
    options = {"colmap": stranger, "photos": home / "scene/images", "distance": [*pixels.ravel(), 37**0.5]}
    build_scene(home / "fixed", tmp_path / "scene", tracks=scenes["fixed"].truth, **options)
    assert errors(tmp_path / "scene", scenes, "fixed")[0] < 0.1


def test_lift_levels_a_strangers_model_and_scales_it_by_people(scenes, stranger):
    found = lift(scenes["walk"].truth, stranger, fps=10)
    ours, theirs = found.position[found.placed, :2], scenes["walk"].ground[found.placed]
    ratios = np.linalg.norm(ours - ours.mean(0), axis=1) / np.linalg.norm(theirs - theirs.mean(0), axis=1)
    assert np.median(np.abs(ratios / np.median(ratios) - 1)) < 0.03
    assert np.median(ratios) == pytest.approx(1.7 / np.median(scenes["walk"].size[:, 2]), rel=0.05)
    with pytest.raises(InputError, match="not in metres"):
        lift(replace(scenes["walk"].truth, class_names={0: "car", 1: "car"}), stranger, fps=10)
    z = load_stage(stranger).cloud.points[:, 2] / 0.13
    assert (np.abs(z) < 0.15).mean() > 0.5
    with pytest.raises(InputError, match="scene build --colmap"):
        load_stage(found, cloud=stranger)


def test_photos_in_any_order_make_a_model_for_a_fixed_camera(home, scenes, tmp_path):
    (tmp_path / "photos").mkdir()
    footage = open_footage(home / "walk/video.mp4")
    for name, number in zip("ebfadc", (1, 6, 11, 16, 21, 25), strict=True):
        cv2.imwrite(tmp_path / f"photos/{name}.png", footage.image(number))
    options = {"photos": tmp_path / "photos", "camera_height": scenes["walk"].camera.position[0, 2]}
    build_scene(home / "fixed", tmp_path / "scene", tracks=scenes["fixed"].truth, **options)
    assert errors(tmp_path / "scene", scenes, "fixed")[0] < 0.2


@pytest.mark.parametrize("name", ["fixed", "tripod"])
def test_footage_without_parallax_is_refused_before_it_is_tracked(home, name, tmp_path):
    with pytest.raises(InputError, match=r"no parallax .* scene lift.* ground points"):
        build_scene(home / name, tmp_path / "scene", detector=lambda image: pytest.fail("It was tracked."))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sequence", ["PETS09-S2L1-a", "TUD-Stadtmitte"])
def test_real_fixed_cameras_have_no_parallax(data, sequence):
    assert not has_parallax(open_footage(data / "video/train" / sequence / "video.mp4"))


def test_a_cut_gets_a_keyframe_on_each_side(home, scenes, tmp_path):
    frames = [frame.image for frame in open_footage(home / "walk/video.mp4")][:3]
    write_video([*frames, *[frames[0][::-1].copy()] * 3], tmp_path / "cut.mp4", 10)
    keyframes = find_keyframes(open_footage(tmp_path / "cut.mp4"), scenes["walk"].truth[:0])
    assert [keyframe.number for keyframe in keyframes] == [1, 3, 4]


def test_unrelated_photos_give_an_empty_model_and_no_folder(tmp_path):
    (tmp_path / "photos").mkdir()
    for number, noise in enumerate(np.random.default_rng(0).integers(0, 255, (4, 90, 120, 3), np.uint8)):
        cv2.imwrite(tmp_path / f"photos/{number}.jpg", noise)
    with pytest.raises(InputError, match="model is empty"):
        build_scene([], tmp_path / "scene", photos=tmp_path / "photos", camera_height=1.5)
    assert [entry.name for entry in tmp_path.iterdir()] == ["photos"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"person_height": 1.7, "camera_height": 2}, "only one of"),
        ({"person_height": 0}, "must be positive"),
        ({"distance": [1, 1, 1, 1, 5]}, "two different pixels"),
        ({"distance": [1, 1, 600, 1, 5]}, "25 frames of 512 x 288"),
        ({"distance": [1, 1, 9, 1, 5, 26]}, "25 frames of 512 x 288"),
        ({"detections": "a.txt", "detector": "a.onnx"}, "not both"),
        ({"field_of_view": 200}, "between 1 and 150"),
        ({"colmap": "model"}, "needs --photos"),
        ({"add": True}, "has no scene.json"),
        ({"tracks": ["a.txt", "b.txt"]}, "once for each"),
    ],
)
def test_bad_options_are_named(home, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        build_scene(home / "walk", tmp_path / "scene", **options)


def test_cars_give_no_scale(home, scenes, tmp_path):
    with pytest.raises(InputError, match="--camera-height or --distance"):
        build_scene(home / "walk", tmp_path / "scene", tracks=replace(scenes["walk"].truth, class_names={0: "car"}))


def test_the_tracks_of_a_longer_video_are_refused(home, scenes, copy):
    with pytest.raises(InputError, match=r"reach frame 25, but .* has 6 frames"):
        build_scene(home / "fixed", copy, tracks=scenes["walk"].truth, add=True)


def test_nothing_is_overwritten(home):
    with pytest.raises(InputError, match="--add"):
        build_scene(home / "walk", home / "scene")
    with pytest.raises(InputError, match="two videos named walk"):
        build_scene(home / "walk", home / "scene", add=True)


def test_a_later_format_is_refused(copy):
    index = json.loads((copy / "scene.json").read_text())
    assert index["videos"][0]["source"] == "../walk"
    (copy / "scene.json").write_text(json.dumps(index | {"version": 2}))
    with pytest.raises(InputError, match="newer Trackwright"):
        read_built(copy)
