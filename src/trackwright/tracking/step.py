"""The frame loop of the built-in tracker."""

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import fast, lean
from trackwright.tracking import life
from trackwright.tracking.calibration import advance_clock, judge_scores, remember_outcome, remember_scores
from trackwright.tracking.features import Footage, describe_footage, describe_track
from trackwright.tracking.gating import COPY_IOU, compare_sightings, cover, find_pairs, link_prior
from trackwright.tracking.geometry import contrast, corners, difference
from trackwright.tracking.lanes import Quad, quad, store
from trackwright.tracking.linking import compare_looks, leap, learn_looks, link
from trackwright.tracking.motion import common_shift, expect_error, forecasts, predict, shift_track
from trackwright.tracking.policy import (
    KEEP,
    LEAST_BIRTH,
    LEAST_GUESS,
    LEAST_KEEP,
    ask_about_boxes,
    conclude,
    track_prior,
)
from trackwright.tracking.room import Room
from trackwright.tracking.state import State
from trackwright.tracking.strips import Strips, sort_sightings

NO_ROOM = -1
_TWIN_IOU = 0.8


@lean
def step(room: Room, detections: Floats, embeddings: Floats, time: float) -> int:
    """Track one frame and return the number of `room.rows` written, or NO_ROOM with nothing changed."""
    scene, looks, strips = room.scenes[0], room.looks, room.strips
    if scene.n_tracks + len(detections) > len(room.tracks):
        return NO_ROOM
    advance_clock(scene, time)
    _drop_ended(room.tracks, looks, scene)
    tracks = room.tracks[: scene.n_tracks]

    sightings = room.sightings[: sort_sightings(detections, room.sightings, strips)]
    judge_scores(scene, sightings, room.samples)
    compare_sightings(sightings, strips, room.pairs)

    for track in tracks:  # In short loops, the processor works on several tracks at once.
        predict(track, scene)
    for track in tracks:
        expect_error(track, scene)
    for track in tracks:
        track.prior = link_prior(track, scene)
    pairs = room.pairs[: _gate(tracks, sightings, strips, room.pairs, scene)]
    compare_looks(pairs, tracks, sightings, looks, embeddings, scene)
    link(pairs, tracks, sightings, room)
    leap(tracks, sightings, strips)

    for track in tracks:
        remember_outcome(scene, track)
        if track.sighting >= 0:
            life.extend(track, sightings[track.sighting], scene)
        else:
            life.miss(track)
    _start_tracks(room.tracks, looks, sightings, scene)
    tracks = room.tracks[: scene.n_tracks]
    remember_scores(scene, sightings)
    if len(embeddings):
        learn_looks(tracks, sightings, looks, embeddings, scene)

    n_rows = _report(tracks, sightings, room)
    scene.n_dropped += len(detections) - len(sightings)
    scene.n_detections += len(detections)
    return n_rows


@fast
def _drop_ended(all_tracks: Records, looks: Floats, scene: Record) -> None:
    for row in range(scene.n_tracks - 1, -1, -1):
        if life.has_ended(all_tracks[row], scene):
            scene.n_tracks -= 1
            all_tracks[row] = all_tracks[scene.n_tracks]
            for place in range(looks.shape[1]):
                looks[row, place] = looks[scene.n_tracks, place]


@fast
def _gate(tracks: Records, sightings: Records, strips: Strips, pairs: Records, scene: Record) -> int:
    """List and count the pairs worth judging, once more if the whole scene turns out to have moved."""
    shifted = False
    while True:
        n_pairs = find_pairs(tracks, sightings, strips, pairs)
        if shifted:
            return n_pairs
        across, down = common_shift(tracks, sightings)
        scene.shift[0], scene.shift[1], shifted = across, down, True
        if not (across or down):
            return n_pairs
        for track in tracks:
            shift_track(track, across, down)


@fast
def _start_tracks(all_tracks: Records, looks: Floats, sightings: Records, scene: Record) -> None:
    """Every free sighting starts an Active track, unless its twin has a track or a better claim to one."""
    for place in range(len(sightings)):
        sighting = sightings[place]
        free = sighting.track < 0 and sighting.quality.outdone <= COPY_IOU
        twin = sightings[sighting.neighbour]
        if free and (sighting.crowding < _TWIN_IOU or (twin.track < 0 and twin.score <= sighting.score)):
            sighting.track = scene.n_tracks
            scene.n_tracks += 1
            life.start(all_tracks[sighting.track], sighting, place, scene)
            for axis in range(looks.shape[1]):
                looks[sighting.track, axis] = 0


@fast
def _report(tracks: Records, sightings: Records, room: Room) -> int:
    """Judge the tracks that are due, write the rows of those to be shown, and return their number."""
    scene, policy, due = room.scenes[0], room.policies[0], room.places
    count = 0
    for row in range(len(tracks)):
        due[count] = row
        count += _is_due(tracks[row])
    scene.n_verdicts, verdicts, footage = count, room.verdicts[:count], describe_footage(scene)
    for place in range(count):
        _open_verdict(verdicts[place], tracks[due[place]], tracks, sightings, room.strips, scene, footage)
    ask_about_boxes(policy.seen, policy.hidden, verdicts, room.order, room.outputs)
    n_rows = 0
    for place in range(count):
        track = tracks[due[place]]
        shape = _decide(verdicts[place], room.outputs[place], track, scene)
        _write_row(room.rows[n_rows], shape, track, -1 if track.misses else sightings[track.sighting].index)
        n_rows += track.reported
    return n_rows


@fast
def _is_due(track: Record) -> bool:
    """A track that stays out of sight is looked at again after 1, 2, 4, ... frames."""
    return bool((track.misses == 0) | (track.id > 0) & (track.reported | (track.misses & (track.misses - 1) == 0)))


@fast
def _open_verdict(
    verdict: Record, track: Record, tracks: Records, sightings: Records, strips: Strips, scene: Record, footage: Footage
) -> None:
    """Set out a track's box, two other estimates of it, and its features."""
    features = verdict.features
    verdict.seen, verdict.previous = track.misses == 0, track.last_detection
    features.seniority = features.superiority = 0.0
    if verdict.seen:
        sighting = sightings[track.sighting]
        track.last_detection = scene.n_detections + sighting.index
        shape, first, second = quad(track.last_shape), quad(track.slow.shape), quad(track.quick.shape)
        features.behind, features.inside, features.crowding = 0.0, 0.0, sighting.crowding
        if sighting.neighbour >= 0:
            neighbour = sightings[sighting.neighbour]
            rival_hits = tracks[neighbour.track].hits if neighbour.track >= 0 else 0
            features.seniority = sighting.crowding * contrast(track.hits, rival_hits)
            features.superiority = 4 * sighting.crowding * (sighting.quality.level - neighbour.quality.level)
    else:
        shape, (first, second) = quad(track.predicted), forecasts(track, scene)
        features.behind, features.inside, features.crowding = cover(shape, sightings, strips)
    to_first, to_second = difference(first, shape), difference(second, shape)
    verdict.detection = track.last_detection
    store(verdict.shape, shape)
    store(verdict.first_offset, to_first)
    store(verdict.second_offset, to_second)
    describe_track(features, track, shape, to_first, to_second, scene, footage)
    verdict.prior = track_prior(verdict)


@fast
def _decide(verdict: Record, outputs: Floats, track: Record, scene: Record) -> Quad:
    """Report the track or not, give it an identity when it is first believed, or end it. Returns its box."""
    shape = conclude(verdict, outputs, scene)
    threshold = (0.0 if track.id else LEAST_BIRTH) if verdict.seen else LEAST_GUESS
    track.reported = verdict.logit > threshold and (track.id > 0 or life.is_proven(track.proof, scene))
    if track.reported and track.state == State.ACTIVE:
        scene.n_identities += 1
        track.state, track.id = State.TRACKED.value, scene.n_identities
    elif not verdict.seen and outputs[KEEP] < LEAST_KEEP:
        track.state = State.INACTIVE.value
    return shape


@fast
def _write_row(row: Floats, shape: Quad, track: Record, detection_index: int) -> None:
    store(row, corners(shape))
    row[4], row[5], row[6], row[7] = track.id, track.last_score, track.class_id, detection_index
