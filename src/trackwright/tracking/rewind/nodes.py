"""A window's detections, linked into chains, and straight lines fitted along those."""

import numpy as np

from trackwright.core.arrays import Record, Records
from trackwright.core.compiled import fast, inner
from trackwright.tracking.geometry import moved
from trackwright.tracking.lanes import Quad, four, quad, store
from trackwright.tracking.life import vote
from trackwright.tracking.state import FOUR, QUALITY, record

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
    class_lead="i8",
    belief="f8",
    peak_belief="f8",
    strength="f8",
    outdone="f8",
    crowding="f8",
)

POINT = record(shape=FOUR, time="f8", belief="f8", node="i8")
"""A node of a trail: a stretch of a chain, gathered in one place so that it is quick to read again and again."""

Line = tuple[Quad, Quad, float]
"""A shape, its velocity, and the mean belief in the nodes that they were fitted to."""


@inner
def find_chains(nodes: Records) -> Records:
    """In order of their first nodes. A node always comes after its `previous`."""
    chains, owners, count = np.empty(len(nodes), CHAIN), np.empty(len(nodes), np.int64), 0
    for place in range(len(nodes)):
        node = nodes[place]
        if node.belief == 0:
            continue
        owners[place] = owners[node.previous] if node.previous >= 0 else count
        chain = chains[owners[place]]
        if node.previous < 0:
            count += 1
            chain.first, chain.hits, chain.class_lead = place, 0, 0
            chain.belief = chain.peak_belief = chain.strength = chain.outdone = chain.crowding = 0.0
        chain.last, chain.hits, chain.peak_belief = place, chain.hits + 1, max(chain.peak_belief, node.belief)
        chain.belief, chain.strength = chain.belief + node.belief, chain.strength + node.quality.strength
        chain.outdone, chain.crowding = chain.outdone + node.quality.outdone, chain.crowding + node.crowding
        vote(chain, node.class_id)
    for chain in chains[:count]:
        chain.belief, chain.strength = chain.belief / chain.hits, chain.strength / chain.hits
        chain.outdone, chain.crowding = chain.outdone / chain.hits, chain.crowding / chain.hits
    return chains[:count]


@fast
def gather(nodes: Records, place: int, onward: bool, seconds: float, trail: Records) -> int:
    """Fill `trail` from a node along its chain, for less than `seconds`, and return its length."""
    count, origin = 0, nodes[place].time
    while place >= 0 and abs(nodes[place].time - origin) < seconds:
        node, point = nodes[place], trail[count]
        store(point.shape, quad(node.shape))
        point.time, point.belief, point.node = node.time, node.belief, place
        count, place = count + 1, node.next if onward else node.previous
    return count


@fast
def fit_line(trail: Records, origin: float, seconds: float) -> Line:
    """Least squares at the time `origin`, over the start of a trail for as long as it lies within `seconds` of that.

    Nearer and more believable points weigh more.
    """
    nearness = total = mean_time = time_squares = 0.0
    mean = moment = four(0, 0, 0, 0)
    for point in trail:
        if not abs(point.time - origin) < seconds:
            break
        time = (point.time - origin) * (1 / seconds)
        near = (1 - time * time) ** 2
        weight = near * point.belief
        nearness, total = nearness + near, total + weight
        mean_time, time_squares = mean_time + weight * time, time_squares + weight * time * time
        mean, moment = mean + weight * quad(point.shape), moment + weight * time * quad(point.shape)
    slope = (moment - mean * (mean_time / total)) / (time_squares - mean_time**2 / total + 1e-3 * total)
    return moved(mean / total, slope * (-mean_time / total)), slope / seconds, total / nearness


@fast
def reach(scene: Record, seconds: float, frames: float) -> float:
    """A span of `seconds` that holds at least so many frames."""
    return float(max(seconds, frames * scene.interval))
