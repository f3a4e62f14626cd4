"""Time the editor in headless Chromium, with a million boxes on a 1080p video.

    python benchmarks/review_speed.py

The video is generated: a moving texture in H.264, with keyframes 250 frames apart. Times are taken in the page,
from the command until the result is drawn. Memory is read from Linux.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np

import trackwright as tw
from trackwright.io.sources import find_source
from trackwright.io.video_writer import write_video
from trackwright.review.opening import create_project

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Server, chromium

SIZE = np.array([1920, 1080])
SCRIPT = """async (task) => {
  const names = ["state", "player", "api", "boxes"];
  const [{ state }, player, api, boxes] = await Promise.all(names.map((name) => import(`./${name}.js`)));
  const drawn = async (frame) => {
    do await new Promise(requestAnimationFrame);
    while (document.querySelector("#stage").dataset.frame != frame);
  };
  const timed = async (count, rest, act) => {
    const times = [];
    for (let turn = 0; turn < count; turn++) {
      await api.pause(rest);
      const start = performance.now();
      await act(turn);
      times.push(performance.now() - start);
    }
    return times;
  };
  const go = (frame) => (player.seek(frame), drawn(frame));
  if (task === "ready") while (state.searching || state.prepared < state.length) await api.pause(200);
  if (task === "jump") return timed(15, 400, (turn) => go(1 + Math.floor(((turn + 1) * 0.618 % 1) * state.length)));
  await go(Math.floor(state.length / 4));
  if (task === "step") return timed(40, 100, () => go(state.frame + 1));
  if (task === "edit" || task === "save") return timed(30, 250, async (turn) => {
    const [one, other] = boxes.boxesAt(state.frame).slice(2 * turn);
    const details = [{ box: one.box.map((side) => side + 5) }, { other: other.id }, { extent: "onward" }][turn % 3];
    const action = ["place", "swap", "delete"][turn % 3];
    const reply = await api.edit(action, { track: one.id, frame: state.frame, ...details });
    if (reply.refused) throw new Error(reply.refused.message);
    if (task === "save") return;
    await boxes.loadBoxes(state.frame);
    await drawn(state.frame);
  });
  if (task === "play") {
    await api.pause(500);
    const [seen, start] = [new Set(), performance.now()];
    player.togglePlay();
    while (performance.now() - start < 8000 && state.playing) {
      await new Promise(requestAnimationFrame);
      seen.add(player.shown.frame);
    }
    player.seek(1);
    return ((seen.size - 1) * 1000) / (performance.now() - start);
  }
}"""


def frames(count):
    rng = np.random.default_rng(0)
    layers = [cv2.resize(rng.random((2 * 9 * n, 2 * 16 * n, 3), np.float32), 2 * SIZE) for n in (1, 6, 30)]
    texture = (150 * layers[0] + 60 * layers[1] + 30 * layers[2]).astype(np.uint8)
    for x, y in (SIZE * (1 + np.sin(np.arange(count)[:, None] / (400, 290))) / 2).astype(int):
        yield texture[y : y + SIZE[1], x : x + SIZE[0]]


def make_video(path, length, interval=250):
    """One interval between keyframes is encoded, and then repeated."""
    write_video(frames(interval), part := path.with_stem("part"), 30)
    with av.open(str(path), "w") as whole:
        for turn in range(length // interval):
            with av.open(str(part)) as container:
                given = container.streams.video[0]
                stream = whole.streams.video[0] if turn else whole.add_stream_from_template(given)
                for packet in filter(lambda packet: packet.size, container.demux(given)):
                    shift = round(turn * interval / 30 / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    whole.mux(packet)


def crowd(length, boxes, lifetime=500):
    """Objects that cross the picture, as many in each frame."""
    rng = np.random.default_rng(0)
    frame, slot = np.divmod(np.arange(boxes), -(-boxes // length))
    life, age = np.divmod(frame + rng.integers(lifetime, size=slot.max() + 1)[slot], lifetime)
    ids = np.unique(life * boxes + slot, return_inverse=True)[1]
    start, end = rng.random((2, ids.max() + 1, 2)) * (SIZE - (30, 70))
    corner = start[ids] + (end - start)[ids] * age[:, None] / lifetime + rng.normal(0, 0.5, (boxes, 2))
    return tw.Tracks(frame=frame + 1, id=ids + 1, box=np.hstack([corner, corner + np.array([30, 70])]))


def measure(folder):
    def report(name, times):
        print(f"| {name} | {np.median(times):.0f} ms, the slowest {max(times):.0f} ms |", flush=True)

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        start = time.perf_counter()
        server = Server(folder, "crowd.review")
        try:
            page.goto(server.address)
            page.wait_for_selector("#stage[data-frame='1']")
            print(f"| From the command to the first frame | {time.perf_counter() - start:.1f} s |")
            report("A jump while previews are still being made", page.evaluate(SCRIPT, "jump"))
            page.evaluate(SCRIPT, "ready")
            print(f"| Previews and doubts are ready after | {time.perf_counter() - start:.0f} s |")
            tasks = {"jump": "A jump", "step": "A step", "save": "An edit, saved", "edit": "An edit, saved and drawn"}
            for task, name in tasks.items():
                report(name, page.evaluate(SCRIPT, task))
            print(f"| Playback of 30 frames a second | {page.evaluate(SCRIPT, 'play'):.1f} |")
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
            print(f"| The server's peak memory | {int(peak[1]) / 1000:.0f} MB |")
        finally:
            server.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=5000, help="a multiple of 250")
    parser.add_argument("--boxes", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        make_video(video := Path(scratch) / "crowd.mp4", arguments.frames)
        create_project(Path(scratch) / "crowd.review", find_source(video), crowd(arguments.frames, arguments.boxes))
        print("| Measure | Result |\n|---|---|")
        measure(Path(scratch))


if __name__ == "__main__":
    main()
