"""The frame loop of the built-in tracker."""

import numpy as np

from trackwright.core.arrays import Floats, Record, Records
from trackwright.core.compiled import compiled, fast
from trackwright.tracking import life
from trackwright.tracking.calibration import advance_clock, judge_scores, remember_outcome, remember_scores
from trackwright.tracking.features import describe_track
from trackwright.tracking.gating import (
    COPY_IOU,
    MOST_PAIRS_A_TRACK,
    Strips,
    compare_sightings,
    cover,
    find_pairs,
    link_prior,
    sort_sightings,
)
from trackwright.tracking.geometry import Quad, contrast, corners, difference, quad, store
from trackwright.tracking.linking import compare_looks, leap, learn_looks, link
from trackwright.tracking.motion import common_shift, forecasts, predict, shift_track
from trackwright.tracking.policy import LEAST_BIRTH, LEAST_GUESS, LEAST_KEEP, judge_track
from trackwright.tracking.state import PAIR, SIGHTING, State

NO_ROOM = -1
_TWIN_IOU = 0.8


@compiled
def step(
    scenes: Records,
    all_tracks: Records,
    looks: Floats,
    policies: Records,
    contests: Records,
    verdicts: Records,
    rows: Floats,
    detections: Floats,
    embeddings: Floats,
    time: float,
) -> int:
    """Track one frame and return the number of `rows` written, or NO_ROOM with nothing changed.

    `contests` and `verdicts` are left holding what the networks were asked, which is what training reads.
    """
    scene, policy = scenes[0], policies[0]
    if scene.n_tracks + len(detections) > len(all_tracks):
        return NO_ROOM
    advance_clock(scene, time)
    tracks = _drop_ended(all_tracks, looks, scene)

    sightings = np.empty(len(detections), SIGHTING)
    strips = sort_sightings(detections, sightings)
    sightings = sightings[: strips.starts[-1]]
    judge_scores(scene, sightings)
    compare_sightings(sightings, strips)

    for track in tracks:
        predict(track, scene)
        track.prior = link_prior(track, scene)
    pairs = _gate(tracks, sightings, strips, scene)
    compare_looks(pairs, tracks, sightings, looks, embeddings, scene)
    link(pairs, tracks, sightings, contests, policy, scene)
    leap(tracks, sightings, strips)

    for track in tracks:
        remember_outcome(scene, track)
        if track.sighting >= 0:
            life.extend(track, sightings[track.sighting], scene)
        else:
            life.miss(track)
    tracks = _start_tracks(all_tracks, looks, sightings, scene)
    remember_scores(scene, sightings)
    if len(embeddings):
        learn_looks(tracks, sightings, looks, embeddings, scene)

    n_rows = scene.n_verdicts = 0
    for track in tracks:
        if _is_due(track):
            _open_verdict(verdicts[scene.n_verdicts], track, tracks, sightings, strips, scene)
            scene.n_verdicts += 1
    place = 0
    for track in tracks:  # A loop of its own, so that no network waits for its features.
        if _is_due(track):
            shape = _decide(verdicts[place], track, policy, scene)
            place += 1
            if track.reported:
                _write_row(rows[n_rows], shape, track, -1 if track.misses else sightings[track.sighting].index)
                n_rows += 1
    scene.n_dropped += len(detections) - len(sightings)
    scene.n_detections += len(detections)
    return n_rows


@fast
def _drop_ended(all_tracks: Records, looks: Floats, scene: Record) -> Records:
    for row in range(scene.n_tracks - 1, -1, -1):
        if life.has_ended(all_tracks[row], scene):
            scene.n_tracks -= 1
            all_tracks[row] = all_tracks[scene.n_tracks]
            for place in range(looks.shape[1]):
                looks[row, place] = looks[scene.n_tracks, place]
    return all_tracks[: scene.n_tracks]


@fast
def _gate(tracks: Records, sightings: Records, strips: Strips, scene: Record) -> Records:
    """The pairs worth judging, found again if the whole scene turns out to have moved."""
    pairs = np.empty(len(tracks) * MOST_PAIRS_A_TRACK, PAIR)
    n_pairs = find_pairs(tracks, sightings, strips, pairs)
    across, down = common_shift(tracks, sightings)
    scene.shift[0], scene.shift[1] = across, down
    if across or down:
        for track in tracks:
            shift_track(track, across, down)
        n_pairs = find_pairs(tracks, sightings, strips, pairs)
    return pairs[:n_pairs]


@fast
def _start_tracks(all_tracks: Records, looks: Floats, sightings: Records, scene: Record) -> Records:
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
    return all_tracks[: scene.n_tracks]


@fast
def _is_due(track: Record) -> bool:
    """A track that stays out of sight is looked at again after 1, 2, 4, ... frames."""
    return bool(track.misses == 0 or (track.id and (track.reported or track.misses & (track.misses - 1) == 0)))


@fast
def _open_verdict(
    verdict: Record, track: Record, tracks: Records, sightings: Records, strips: Strips, scene: Record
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
    describe_track(features, track, shape, to_first, to_second, scene)


@fast
def _decide(verdict: Record, track: Record, policy: Record, scene: Record) -> Quad:
    """Report the track or not, give it an identity when it is first believed, or end it. Returns its box."""
    shape, keep = judge_track(policy, verdict, scene)
    threshold = (0.0 if track.id else LEAST_BIRTH) if verdict.seen else LEAST_GUESS
    track.reported = verdict.logit > threshold and (track.id > 0 or life.is_proven(track.proof, scene))
    if track.reported and track.state == State.ACTIVE:
        scene.n_identities += 1
        track.state, track.id = State.TRACKED.value, scene.n_identities
    elif not verdict.seen and keep < LEAST_KEEP:
        track.state = State.INACTIVE.value
    return shape


@fast
def _write_row(row: Floats, shape: Quad, track: Record, detection_index: int) -> None:
    store(row, corners(shape))
    row[4], row[5], row[6], row[7] = track.id, track.last_score, track.class_id, detection_index
