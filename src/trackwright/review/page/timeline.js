// A ruler with reviewed ranges, doubts and changes, and under it a lane for each track in the frames shown.

import { choose } from "./actions.js";
import { getJson } from "./api.js";
import { $, drag, FONT, surface, theme } from "./dom.js";
import { seek } from "./player.js";
import { clamp, colour, state, update, watch } from "./state.js";

const canvas = $("#timeline");
const [GUTTER, END, RULER, LANE] = [56, 16, 30, 16];
const span = { start: 1, frames: 3000 }; // What is in view. Frame n reaches from n to n + 1.
const details = new WeakMap(); // By track object: its runs and keyframes.
let lanes = [];
let scroll = 0;
let arrivals = 0; // Of details.
let size = { width: canvas.clientWidth, height: canvas.clientHeight };

const perFrame = () => (size.width - GUTTER - END) / span.frames;
const xOf = (frame) => GUTTER + (frame - span.start) * perFrame();
const frameAt = (x) => span.start + (x - GUTTER) / perFrame();
const room = () => size.height - RULER;

function setSpan(start, frames = span.frames) {
  span.frames = clamp(frames, Math.min(20, state.length), state.length);
  span.start = clamp(start, 1, state.length + 1 - span.frames);
}

export async function detailsOf(tracks) {
  const lacking = tracks.filter((track) => !details.has(track));
  if (lacking.length) {
    const coming = getJson(
      "lanes",
      lacking.map(({ id }) => ["track", id]),
    ).finally(() => (arrivals++, update()));
    lacking.forEach((track, at) =>
      details.set(
        track,
        coming.then((found) => (track.lane = found[at])),
      ),
    );
  }
  return Promise.all(tracks.map((track) => details.get(track)));
}

function followPlayhead() {
  setSpan(span.start);
  if (state.frame < span.start || state.frame >= span.start + span.frames) setSpan(state.frame - span.frames / 4);
}

function chooseLanes() {
  const pinned = [...new Set(state.focus)].flatMap((id) => state.tracks.get(id) ?? []);
  const inView = ({ id, first, last }) =>
    id === state.selected || (last >= span.start && first < span.start + span.frames);
  lanes = [...pinned, ...state.order.filter((track) => inView(track) && !pinned.includes(track))];
}

function reveal() {
  const top = state.focus.includes(state.selected) ? 0 : lanes.findIndex(({ id }) => id === state.selected) * LANE;
  if (top >= 0) scroll = clamp(scroll, top + LANE - room(), top);
}

function bar(pen, first, last, top, height) {
  const [left, right] = [Math.max(xOf(first), GUTTER), Math.min(xOf(last + 1), size.width - END)];
  if (right > left) pen.fillRect(left, top, Math.max(right - left, 1), height);
}

function diamond(pen, frame, y, size) {
  const x = xOf(frame + 0.5);
  if (x < GUTTER) return;
  pen.fill(new Path2D(`M${x} ${y - size}l${size} ${size}l${-size} ${size}l${-size} ${-size}z`));
}

function paintLane(pen, { id, first, last, lane }, top) {
  if (id === state.selected) {
    pen.fillStyle = theme.line;
    pen.fillRect(0, top, size.width, LANE);
  }
  pen.fillStyle = colour(id);
  pen.fillText(id, GUTTER - 10, top + 12, GUTTER - 14);
  const strength = state.focus.length && !state.focus.includes(id) ? 0.5 : 0.9;
  let reached = first;
  for (const [start, end, kind] of lane?.runs ?? [[first, last, 0]]) {
    Object.assign(pen, { fillStyle: colour(id), globalAlpha: (kind & 1 ? 0.42 : 1) * strength });
    bar(pen, reached, start - 1, top + LANE / 2 - 0.5, 1);
    reached = end + 1;
    bar(pen, start, end, top + 4, LANE - 8);
    Object.assign(pen, { fillStyle: "#fff", globalAlpha: 1 });
    if (kind & 2) bar(pen, start, end, top + LANE - 6, 2.5);
  }
  pen.globalAlpha = 1;
  for (const frame of lane?.keys ?? []) diamond(pen, frame, top + LANE / 2, 5.5);
}

function paintRuler(pen) {
  pen.fillStyle = theme.raised;
  pen.fillRect(0, 0, size.width, RULER);
  const least = 70 / perFrame();
  const step = Math.max(
    [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least),
    1,
  );
  Object.assign(pen, { fillStyle: theme.faint, textAlign: "center", font: `10px ${FONT}` });
  for (let frame = Math.ceil(span.start / step) * step; frame < span.start + span.frames; frame += step) {
    pen.fillText(frame, xOf(frame + 0.5), 13);
  }
  const marking = state.markFrom === null ? [] : [[state.markFrom, state.frame].sort((a, b) => a - b)];
  for (const [first, last] of [...state.reviewed, ...marking]) {
    Object.assign(pen, { fillStyle: theme.good, globalAlpha: 0.09 });
    bar(pen, first, last, 0, size.height);
    pen.globalAlpha = 1;
    bar(pen, first, last, RULER - 3, 3);
  }
  pen.fillStyle = theme.accent;
  for (const { frame } of state.changes?.links ?? []) bar(pen, frame, frame, RULER - 8, 5);
  pen.fillStyle = theme.warn;
  for (const doubt of state.doubts) {
    pen.globalAlpha = 0.3 + 0.7 * doubt.probability;
    diamond(pen, doubt.spots[1][1], 22, doubt === state.doubt ? 5.5 : 3.5);
  }
  pen.globalAlpha = 1;
}

function paintPlayhead(pen) {
  const x = xOf(state.frame + 0.5);
  if (x < GUTTER) return;
  Object.assign(pen, { fillStyle: theme.text, font: `600 10px ${FONT}` });
  const width = pen.measureText(state.frame).width + 12;
  pen.beginPath();
  pen.roundRect(x - width / 2, 2, width, 15, 4);
  pen.rect(x - 0.75, 16, 1.5, size.height);
  pen.fill();
  pen.fillStyle = theme.ground;
  pen.fillText(state.frame, x, 13);
}

function paint() {
  const pen = surface(canvas);
  const total = lanes.length * LANE;
  scroll = clamp(scroll, 0, total - room());
  const first = Math.floor(scroll / LANE);
  const inView = lanes.slice(first, first + Math.ceil(room() / LANE) + 1);
  detailsOf(inView);
  Object.assign(pen, { font: `600 11px ${FONT}`, textAlign: "right" });
  inView.forEach((track, at) => paintLane(pen, track, RULER + (first + at) * LANE - scroll));
  if (total > room()) {
    const thumb = Math.max(room() ** 2 / total, 16);
    pen.fillStyle = theme.faint;
    pen.fillRect(size.width - 7, RULER + (scroll / (total - room())) * (room() - thumb), 3, thumb);
  }
  paintRuler(pen);
  paintPlayhead(pen);
}

watch(followPlayhead, () => [state.frame, state.length]);
watch(chooseLanes, () => [state.order, state.focus, state.selected, span.start, span.frames]);
watch(reveal, () => [state.selected, state.focus]);
watch(paint, () => {
  const { frame, selected, markFrom, doubts, doubt } = state;
  return [frame, selected, markFrom, doubts, doubt, lanes, scroll, arrivals, size];
});
new ResizeObserver(() => {
  size = { width: canvas.clientWidth, height: canvas.clientHeight };
  update();
}).observe(canvas);

canvas.addEventListener("pointerdown", (press) => {
  const onScrollbar = press.offsetX > size.width - END && press.offsetY > RULER;
  const track = !onScrollbar && press.offsetY > RULER && lanes[Math.floor((press.offsetY - RULER + scroll) / LANE)];
  if (track && ["merge", "swap"].includes(state.mode)) return choose(track.id);
  if (track) choose(track.id);
  if (press.offsetX < GUTTER) return;
  const follow = ({ offsetX, offsetY }) => {
    if (!onScrollbar) return seek(Math.floor(frameAt(offsetX)));
    scroll = ((offsetY - RULER) / room()) * (lanes.length * LANE - room());
    update();
  };
  follow(press);
  drag(press, follow);
});

canvas.addEventListener("wheel", (wheel) => {
  wheel.preventDefault();
  const [frame, sideways] = [frameAt(wheel.offsetX), wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)];
  if (sideways) setSpan(span.start + (wheel.deltaX || wheel.deltaY) / perFrame());
  else if (wheel.ctrlKey || wheel.metaKey || wheel.offsetY < RULER) {
    setSpan(span.start, span.frames * Math.exp(wheel.deltaY * 0.003));
    setSpan(span.start + frame - frameAt(wheel.offsetX));
  } else scroll += wheel.deltaY;
  update();
});
