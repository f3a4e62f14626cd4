"""Which sighting continues which track."""

import math

from trackwright.core.arrays import Floats, Integers, Record, Records
from trackwright.core.assignment import assign_into
from trackwright.core.compiled import fast
from trackwright.tracking.calibration import likeness, look_distance, look_worth, remember_looks
from trackwright.tracking.features import describe_footage, describe_link
from trackwright.tracking.gating import COPY_IOU, LEAST_SCORE, top_two
from trackwright.tracking.geometry import difference, squared, toward
from trackwright.tracking.lanes import four, quad
from trackwright.tracking.perceptron import evaluate
from trackwright.tracking.policy import is_hopeless, is_sure, judge_link
from trackwright.tracking.room import Room
from trackwright.tracking.state import WIDTH, X
from trackwright.tracking.strips import Strips, within

_LONGEST_LEAP = 3.5
"""In box sizes."""


@fast
def compare_looks(
    pairs: Records, tracks: Records, sightings: Records, looks: Floats, embeddings: Floats, scene: Record
) -> None:
    """Say how alike each pair looks. Without appearance, that is 0 throughout."""
    worth = look_worth(scene.looks) if len(embeddings) else 0.0
    for track in tracks:
        track.best_look = track.second_look = -worth
    for sighting in sightings:
        sighting.best_look = sighting.second_look = -worth
    for pair in pairs:
        pair.look = 0.0
        if worth:
            track, sighting = tracks[pair.track], sightings[pair.sighting]
            pair.look = likeness(scene.looks, look_distance(looks[pair.track], embeddings[sighting.index]))
            track.best_look, track.second_look = top_two(track.best_look, track.second_look, pair.look)
            sighting.best_look, sighting.second_look = top_two(sighting.best_look, sighting.second_look, pair.look)


@fast
def link(pairs: Records, tracks: Records, sightings: Records, room: Room) -> None:
    """Take the sure pairs, have the network judge the rest, and assign those exactly."""
    scene, contests, places = room.scenes[0], room.contests, room.places
    for track in tracks:
        track.sighting = -1
    count = 0
    for place in range(len(pairs)):
        pair, places[count] = pairs[place], place
        track, sighting = tracks[pair.track], sightings[pair.sighting]
        count += (pair.sighting == track.best_sighting) & (pair.look > -0.5) & is_sure(track, sighting)
    for place in places[:count]:
        _join(pairs[place], tracks, sightings)

    count = 0
    for place in range(len(pairs)):
        pair, places[count] = pairs[place], place
        track, sighting = tracks[pair.track], sightings[pair.sighting]
        count += (track.sighting < 0) & (sighting.track < 0) & (not is_hopeless(pair, track, sighting))
    scene.n_contests, footage = count, describe_footage(scene)
    for cell in range(count):
        pair, contest, room.order[cell] = pairs[places[cell]], contests[cell], cell
        track, sighting = tracks[pair.track], sightings[pair.sighting]
        contest.previous, contest.detection = track.last_detection, scene.n_detections + sighting.index
        describe_link(contest.features, pair, track, sighting, scene, footage)
    evaluate(room.policies[0].link, contests, room.order[:count], room.outputs)
    _assign(pairs, places[:count], tracks, sightings, room)


@fast
def _assign(pairs: Records, contested: Integers, tracks: Records, sightings: Records, room: Room) -> None:
    starts, columns, gains, chosen, state, reached = room.matching
    n_rows, last_track = 0, -1
    for cell in range(len(contested)):
        pair, starts[n_rows] = pairs[contested[cell]], cell
        n_rows, last_track = n_rows + (pair.track != last_track), pair.track
        columns[cell], gains[cell] = pair.sighting, judge_link(room.contests[cell], pair.score, room.outputs[cell])
    starts[n_rows] = len(contested)
    assign_into(starts, columns, gains, chosen[:n_rows], state[: len(sightings)], reached)
    for cell in chosen[:n_rows]:
        if cell >= 0:
            _join(pairs[contested[cell]], tracks, sightings)


@fast
def leap(tracks: Records, sightings: Records, strips: Strips) -> None:
    """Let a track of one good box try a free box like it nearby, as an object much faster than the others.

    Nothing is lost if that is wrong: the track is not believed until a third box lies on the same line.
    """
    for row in range(len(tracks)):
        track = tracks[row]
        if track.hits > 1 or track.misses or track.id or track.sighting >= 0 or track.last.strength < 0.5:
            continue
        shape, nearest = quad(track.last_shape), _LONGEST_LEAP**2
        start, stop = within(strips, shape[X], _LONGEST_LEAP * shape[WIDTH])
        for column in range(start, stop):
            sighting = sightings[column]
            free = sighting.track < 0 and sighting.quality.outdone <= COPY_IOU and sighting.quality.strength >= 0.5
            distance = squared(difference(quad(sighting.shape), shape) * four(1, 1, 10, 10))
            if free and sighting.class_id == track.class_id and distance < nearest:
                track.sighting, nearest = column, distance
        if track.sighting >= 0:
            sightings[track.sighting].track, track.link_score, track.proof = row, LEAST_SCORE - 1, 0
            track.slow.velocity_variance = track.quick.velocity_variance = 1e12


@fast
def _join(pair: Record, tracks: Records, sightings: Records) -> None:
    track, sighting = tracks[pair.track], sightings[pair.sighting]
    track.sighting, track.link_score, sighting.track = pair.sighting, pair.score, pair.track


@fast
def learn_looks(tracks: Records, sightings: Records, looks: Floats, embeddings: Floats, scene: Record) -> None:
    """Learn how well appearance tells objects apart here, then blend each new look into its track's."""
    for row in range(len(tracks)):
        track = tracks[row]
        if track.sighting < 0:
            continue
        sighting = sightings[track.sighting]
        look, seen = looks[row], embeddings[sighting.index]
        distance = look_distance(look, seen)
        other = (row + 1 + scene.n_frames % max(len(tracks) - 1, 1)) % len(tracks)
        if other != row and track.hits > 2 and tracks[other].hits > 2:
            remember_looks(scene.looks, distance, look_distance(looks[other], seen))
        rate = max(1 / track.hits, min(2 * scene.interval, 0.3) * (1.1 - sighting.quality.covered))
        if math.isnan(distance):  # At least one is all zeros, so the sum is the other.
            for place in range(len(look)):
                look[place] += seen[place]
        else:
            for place in range(len(look)):
                look[place] = toward(look[place], seen[place], rate)
