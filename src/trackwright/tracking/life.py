"""The life cycle: what starting, continuing and missing do to a track."""

from trackwright.core.arrays import Record
from trackwright.core.compiled import fast
from trackwright.tracking.calibration import remember_link
from trackwright.tracking.geometry import difference, edge_nearness, overlap, toward
from trackwright.tracking.lanes import four, quad, store
from trackwright.tracking.motion import follow, start_filter
from trackwright.tracking.state import HEIGHT, WIDTH, State

MAX_LOST_SECONDS = 5.0
_MAX_ACTIVE_LOST_SECONDS = 0.3
"""How long a track that was never believed may go unseen."""
_FIRST_LINKS = 20
"""So many links calibrate the scene whichever tracks made them. After that, only tracks with an identity do."""
_SPARSE_INTERVAL, _BUSY_IDENTITIES = 0.06, 5


@fast
def start(track: Record, sighting: Record, place: int, scene: Record) -> None:
    shape = quad(sighting.shape)
    track.state, track.id, track.reported = State.ACTIVE.value, 0, False
    track.class_id, track.class_lead = sighting.class_id, 1
    start_filter(track.slow, shape)
    start_filter(track.quick, shape)
    track.slow.error, track.quick.error = scene.slow_error, scene.quick_error
    store(track.last_shape, shape)
    store(track.predicted, shape)
    store(track.error, quad(scene.error))
    store(track.spread, four(0.1, 0.1, 0.1, 0.1))
    store(track.innovation, four(0, 0, 0, 0))
    track.first_time, track.hits, track.proof, track.misses = scene.time, 1, 1, 0
    track.hit_rate = track.usual_fit = 0.7
    track.peak_level = 0.0
    across, down = edge_nearness(shape, scene)
    track.birth_excuse = 1.0 if scene.n_frames == 1 else max(across, down)
    track.link_score = 0.0
    track.sighting, track.last_detection = place, -1
    track.usual = sighting.quality
    _take(track, sighting, scene)


@fast
def extend(track: Record, sighting: Record, scene: Record) -> None:
    shape = quad(sighting.shape)
    store(track.innovation, difference(shape, quad(track.predicted)))
    change = difference(shape, quad(track.last_shape))
    follow(track, shape, scene)
    fit, rate = overlap(shape, quad(track.predicted)), max(1 / (track.hits + 1), 0.1)
    if track.misses == 0 and track.proof:
        sighting.fit = fit
        store(track.error, toward(quad(track.error), abs(quad(track.innovation)), min(rate, 0.25)))
        if track.id or scene.n_links < _FIRST_LINKS:
            remember_link(scene, track, abs(change[WIDTH]) + abs(change[HEIGHT]))
    usual, quality = track.usual, sighting.quality
    usual.rank, usual.level = toward(usual.rank, quality.rank, rate), toward(usual.level, quality.level, rate)
    usual.strength = toward(usual.strength, quality.strength, rate)
    usual.persistence = toward(usual.persistence, quality.persistence, rate)
    usual.outdone = toward(usual.outdone, quality.outdone, rate)
    usual.enclosed = toward(usual.enclosed, quality.enclosed, rate)
    usual.covered = toward(usual.covered, quality.covered, rate)
    track.usual_fit, track.hit_rate = toward(track.usual_fit, fit, rate), toward(track.hit_rate, 1.0, 0.1)
    track.proof += track.hits > 1 or track.misses == 0
    track.hits, track.misses = track.hits + 1, 0
    vote(track, sighting.class_id)
    if track.state == State.LOST:
        track.state = State.TRACKED.value
    _take(track, sighting, scene)


@fast
def vote(tally: Record, class_id: float) -> None:
    """Boyer and Moore's vote, which finds the majority class of a track or a chain in constant memory."""
    tally.class_id = tally.class_id if tally.class_lead else class_id
    tally.class_lead += 1 if class_id == tally.class_id else -1


@fast
def _take(track: Record, sighting: Record, scene: Record) -> None:
    track.last_time, track.last_score = scene.time, sighting.score
    track.peak_level = max(track.peak_level, sighting.quality.level)
    track.last = sighting.quality


@fast
def miss(track: Record) -> None:
    track.misses += 1
    if track.misses <= 5:  # One long occlusion says little about how reliably the object is detected.
        track.hit_rate = toward(track.hit_rate, 0.0, 0.1)
    if track.state == State.TRACKED:
        track.state = State.LOST.value


@fast
def is_proven(proof: int, scene: Record) -> bool:
    """One sighting may be a blip, and must not use up an identity.

    Only where frames are few and objects many does waiting for a second cost more than it saves.
    """
    hurried = scene.interval > _SPARSE_INTERVAL and scene.n_identities >= _BUSY_IDENTITIES
    return bool(proof > 1 or scene.n_frames == 1 or hurried)


@fast
def has_ended(track: Record, scene: Record) -> bool:
    patience = _MAX_ACTIVE_LOST_SECONDS if track.state == State.ACTIVE else MAX_LOST_SECONDS
    return bool(track.state == State.INACTIVE or scene.time - track.last_time > max(patience, 2.5 * scene.interval))
