"""A window's detections, linked into chains, and straight lines fitted along those."""

import numpy as np

from trackwright.core.arrays import Record, Records
from trackwright.core.compiled import fast
from trackwright.tracking.geometry import Quad, blend, quad, resized
from trackwright.tracking.state import FOUR, HEIGHT, QUALITY, WIDTH, record

OPINION = record(
    other="i8",  # the detection that came before this one in the sweep, or -1
    track="i8",
    sureness="f4",  # the probability of that link
    logit="f4",  # of reporting the box
)
"""What one sweep made of a detection."""

NODE = record(
    frame="i8",  # in the window
    time="f8",
    shape=FOUR,  # with the camera's motion taken out
    class_id="f8",
    quality=QUALITY,
    crowding="f4",
    edge="f4",
    belief="f4",  # that it shows an object, by both sweeps; 0 for a row that neither used
    forward=OPINION,
    backward=OPINION,
    previous="i8",  # its neighbours in its chain, or -1
    next="i8",
    confidence="f8",  # in the link from `previous`
    id="i8",  # its chain's identity, where that is settled and shown
)

CHAIN = record(
    first="i8",
    last="i8",
    hits="i8",
    class_id="f8",
    belief="f8",
    peak_belief="f8",
    strength="f8",
    outdone="f8",
    crowding="f8",
)

Line = tuple[Quad, Quad, float]
"""A shape, its velocity, and the mean belief in the nodes that they were fitted to."""


@fast
def find_chains(nodes: Records) -> Records:
    """In order of their first nodes."""
    chains, count = np.empty(len(nodes), CHAIN), 0
    for first in range(len(nodes)):
        if nodes[first].previous >= 0 or nodes[first].belief == 0:
            continue
        chain, place, lead = chains[count], first, 0
        count += 1
        chain.first, chain.hits = first, 0
        chain.belief = chain.peak_belief = chain.strength = chain.outdone = chain.crowding = 0.0
        while place >= 0:
            node = nodes[place]
            chain.last, chain.hits, chain.peak_belief = place, chain.hits + 1, max(chain.peak_belief, node.belief)
            chain.belief += (node.belief - chain.belief) / chain.hits
            chain.strength += (node.quality.strength - chain.strength) / chain.hits
            chain.outdone += (node.quality.outdone - chain.outdone) / chain.hits
            chain.crowding += (node.crowding - chain.crowding) / chain.hits
            chain.class_id = chain.class_id if lead else node.class_id
            lead += 1 if node.class_id == chain.class_id else -1
            place = node.next
    return chains[:count]


@fast
def fit_line(nodes: Records, place: int, seconds: float) -> Line:
    """Least squares at a node, over its chain within `seconds`. Nearer and more believable nodes weigh more."""
    origin = nodes[place]
    while nodes[place].previous >= 0 and origin.time - nodes[nodes[place].previous].time < seconds:
        place = nodes[place].previous
    nearness = total = mean_time = time_squares = 0.0
    mean = moment = (0.0, 0.0, 0.0, 0.0)
    while place >= 0 and nodes[place].time - origin.time < seconds:
        node = nodes[place]
        time = (node.time - origin.time) * (1 / seconds)
        near = (1 - time * time) ** 2
        weight = near * node.belief
        nearness, total = nearness + near, total + weight
        mean_time, time_squares = mean_time + weight * time, time_squares + weight * time * time
        mean, moment = add(mean, quad(node.shape), weight), add(moment, quad(node.shape), weight * time)
        place = node.next
    spread = time_squares - mean_time**2 / total + 1e-3 * total
    slope = add((0.0, 0.0, 0.0, 0.0), add(moment, mean, -mean_time / total), 1 / spread)
    mean = blend((0.0, 0.0, 0.0, 0.0), mean, 1 / total)
    return travel(mean, slope, -mean_time / total), blend((0.0, 0.0, 0.0, 0.0), slope, 1 / seconds), total / nearness


@fast
def add(a: Quad, b: Quad, times: float) -> Quad:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2], a[3] + times * b[3]


@fast
def travel(shape: Quad, velocity: Quad, seconds: float) -> Quad:
    x, y, _, _ = add(shape, velocity, seconds)
    return x, y, resized(shape[WIDTH], seconds * velocity[WIDTH]), resized(shape[HEIGHT], seconds * velocity[HEIGHT])


@fast
def reach(scene: Record, seconds: float, frames: float) -> float:
    """A span of `seconds` that holds at least so many frames."""
    return float(max(seconds, frames * scene.interval))
