// The frame with its boxes, identities and trails, and the part of it that is in view.

import { boxesAt, outlineNow, trailFrames } from "./boxes.js";
import { $, FONT, surface, theme } from "./dom.js";
import { paintMarks } from "./overlay.js";
import { shown } from "./player.js";
import { clamp, className, colour, state, update, watch } from "./state.js";

const canvas = $("#stage");
const MARGIN = 12;
const CROWD = 80; // With more boxes than this, most are drawn plainly, which keeps the picture readable and quick.
let middle = [1, 1]; // Of the canvas.
let view = null; // The point of the frame at the centre, and the zoom. Null fits the frame.

const fitZoom = () => Math.max(Math.min(...middle.map((side, axis) => (2 * (side - MARGIN)) / state.size[axis])), 1e-6);
const current = () => view ?? { centre: state.size.map((side) => side / 2), zoom: fitZoom() };

/** These two take a point or a box. */
export function toScreen(values) {
  const { centre, zoom } = current();
  return values.map((value, at) => (value - centre[at % 2]) * zoom + middle[at % 2]);
}

export function toFrame(values) {
  const { centre, zoom } = current();
  return values.map((value, at) => (value - middle[at % 2]) / zoom + centre[at % 2]);
}

export function fit() {
  view = null;
  update();
}

/** Zoom by `factor`, and bring `point` of the frame to `spot` on the screen. */
export function moveView(point, spot = middle, factor = 1) {
  const zoom = clamp(current().zoom * factor, fitZoom() / 2, fitZoom() * 60);
  view = { zoom, centre: point.map((value, axis) => value - (spot[axis] - middle[axis]) / zoom) };
  update();
}

export const zoomBy = (factor) => moveView(current().centre, middle, factor);

/** Come close enough to judge a box, without showing more of what lies beyond the frame than need be. */
export function lookAt([x1, y1, x2, y2]) {
  const zoom = clamp(middle[1] / Math.max(x2 - x1, y2 - y1) / 2.5, fitZoom(), 3 * fitZoom());
  const centre = [(x1 + x2) / 2, (y1 + y2) / 2].map((value, axis) => {
    const reach = Math.min((middle[axis] - 4 * MARGIN) / zoom, state.size[axis] / 2);
    return clamp(value, reach, state.size[axis] - reach);
  });
  view = zoom > 1.15 * fitZoom() ? { centre, zoom } : null;
  update();
}

/** What can be seen and grabbed: the frame's boxes, the one being dragged, and the selected track's outline. */
export function visibleBoxes() {
  const draft = state.draft?.frame === shown.frame ? state.draft : null;
  const boxes = (boxesAt(shown.frame) ?? []).filter(({ id }) => id !== draft?.id);
  const outline = draft?.id !== state.selected && shown.frame === state.frame && outlineNow();
  return [
    ...boxes,
    ...(draft ? [draft] : []),
    ...(outline ? [{ id: state.selected, box: outline, absent: true }] : []),
  ];
}

function paint() {
  const pen = surface(canvas);
  const [left, top, right, bottom] = toScreen([0, 0, ...state.size]);
  if (shown.picture) pen.drawImage(shown.picture, left, top, right - left, bottom - top);
  else paintBlank(pen, left, top, right - left, bottom - top);
  if (!shown.frame) return;
  const prominent = (id) => id === state.selected || state.focus.includes(id);
  const opacity = (id) => (state.tool ? 0.45 : state.focus.length && !prominent(id) ? 0.65 : 1);
  const [x1, y1, x2, y2] = toFrame([0, 0, 2 * middle[0], 2 * middle[1]]);
  const boxes = visibleBoxes().filter(({ box }) => box[2] > x1 && box[3] > y1 && box[0] < x2 && box[1] < y2);
  boxes.sort((a, b) => prominent(a.id) - prominent(b.id) || a.box[3] - b.box[3]);
  const detailed = ({ id }) => boxes.length <= CROWD || prominent(id);
  if (state.trails) paintTrails(pen, boxes.filter(detailed), opacity);
  pen.font = `700 11px ${FONT}`;
  for (const each of boxes) {
    pen.globalAlpha = opacity(each.id);
    if (detailed(each)) paintBox(pen, each, prominent(each.id));
    else paintPlainly(pen, each);
  }
  if (state.tool) paintMarks(pen, toScreen);
  canvas.dataset.frame = shown.frame;
}

function paintBlank(pen, left, top, width, height) {
  pen.fillStyle = theme.panel;
  pen.fillRect(left, top, width, height);
  pen.strokeStyle = theme.raised;
  const step = Math.max(width, height) / 16;
  for (let x = step; x < width; x += step) pen.strokeRect(left + x, top, 0, height);
  for (let y = step; y < height; y += step) pen.strokeRect(left, top + y, width, 0);
  if (!state.pixels || !shown.frame) return;
  Object.assign(pen, { fillStyle: theme.faint, font: `13px ${FONT}` });
  pen.fillText("The video has no picture for this frame.", left + 12, top + 22);
}

function paintTrails(pen, boxes, opacity) {
  if (!boxes.length) return;
  const trails = new Map(boxes.filter(({ absent }) => !absent).map(({ id }) => [id, []]));
  for (let frame = shown.frame; frame >= Math.max(shown.frame - trailFrames(), 1); frame -= 2) {
    for (const { id, box } of boxesAt(frame) ?? []) trails.get(id)?.push((box[0] + box[2]) / 2, box[3]);
  }
  Object.assign(pen, { lineWidth: 2, lineJoin: "round", lineCap: "round" });
  for (const [id, feet] of trails) {
    const points = toScreen(feet);
    const smooth = (at) => (at < 2 ? points[at] : (points[at - 2] + points[at] + (points[at + 2] ?? points[at])) / 3);
    Object.assign(pen, { strokeStyle: colour(id), globalAlpha: 0.75 * opacity(id) });
    pen.beginPath();
    for (let at = 0; at < points.length; at += 2) pen.lineTo(smooth(at), smooth(at + 1));
    pen.stroke();
  }
}

function paintPlainly(pen, { id, box, filled }) {
  const [x1, y1, x2, y2] = toScreen(box).map(Math.round);
  pen.fillStyle = colour(id);
  if (filled) pen.globalAlpha /= 2;
  for (const y of [y1, y2]) pen.fillRect(x1, y, x2 - x1 + 1, 1);
  for (const x of [x1, x2]) pen.fillRect(x, y1, 1, y2 - y1);
  if (!state.playing) pen.fillText(id, x1, y1 - 3);
}

function paintBox(pen, { id, box, kind, filled, key, absent }, prominent) {
  const [x1, y1, x2, y2] = toScreen(box);
  const tint = id === null ? theme.text : colour(id);
  pen.setLineDash(absent ? [2, 4] : filled ? [6, 5] : []);
  // A dark rim keeps a light colour visible on light ground.
  for (const [strokeStyle, rim] of [
    ["#0006", 1.5],
    [tint, 0],
  ]) {
    Object.assign(pen, { strokeStyle, lineWidth: (prominent && !absent ? 2.5 : 1.5) + rim });
    pen.strokeRect(x1, y1, x2 - x1, y2 - y1);
  }
  pen.setLineDash([]);
  if (id === null) return;
  const detail = absent ? "not here: drag to place" : className(kind);
  const text = `${key ? "◆ " : ""}${id} ${id === state.selected ? detail : ""}`.trim();
  pen.fillStyle = tint;
  const [left, top] = [x2 > 0 ? Math.max(x1 - 1, 0) : x1, y2 > 0 ? Math.max(y1 - 17, 0) : y1 - 17];
  pen.beginPath();
  pen.roundRect(left, top, pen.measureText(text).width + 10, 16, 3);
  pen.fill();
  pen.fillStyle = theme.ground;
  pen.fillText(text, left + 5, top + 12);
  if (id !== state.selected || state.playing) return;
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: theme.ground, lineWidth: 1 });
  for (const [x, y] of [
    [x1, y1],
    [x2, y1],
    [x1, y2],
    [x2, y2],
  ]) {
    pen.fillRect(x - 3, y - 3, 6, 6);
    pen.strokeRect(x - 3.5, y - 3.5, 7, 7);
  }
}

watch(paint, () => {
  const { selected, focus, draft, trails, playing } = state;
  const boxes = [0, 0.5, 1].map((share) => boxesAt(shown.frame - Math.round(share * trailFrames())));
  if (boxes[0]?.length > CROWD && selected === null && !focus.length && !view) boxes.length = 1; // No trail is drawn.
  const own = [view, middle, selected, focus, draft, trails, playing];
  const marking = [state.tool, state.marks, state.marked, state.sketch, state.aim];
  return [shown.frame, shown.picture, ...boxes, outlineNow(), ...own, ...marking];
});
new ResizeObserver(() => {
  middle = [canvas.clientWidth / 2, canvas.clientHeight / 2];
  update();
}).observe(canvas);
