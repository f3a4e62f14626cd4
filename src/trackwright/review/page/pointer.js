// The mouse on the frame: select, move, resize, draw, pan and zoom.

import { choose, drawBox, placeBox } from "./actions.js";
import { $, drag, far, spotOf } from "./dom.js";
import { shown } from "./player.js";
import { hoverMarks, pressMarks } from "./sketching.js";
import { fit, moveView, toFrame, toScreen, visibleBoxes } from "./stage.js";
import { state, update } from "./state.js";

const canvas = $("#stage");
const GRIP = 6;
const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
const upright = ([x1, y1, x2, y2]) => [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];

/** The box under the pointer, and which of x1, y1, x2, y2 a drag would move. */
function grab([x, y]) {
  const hits = [];
  for (const each of visibleBoxes()) {
    const [x1, y1, x2, y2] = toScreen(each.box);
    const selected = each.id === state.selected;
    if (selected && state.mode) continue;
    const depths = [x - x1, y - y1, x2 - x, y2 - y];
    if (Math.min(...depths) < (selected ? -GRIP : -1)) continue;
    const edges = depths.map((depth, at) => selected && depth < Math.min(GRIP, (depth + depths[(at + 2) % 4]) / 4));
    if (edges.includes(true)) return { ...each, sides: edges };
    hits.push({ ...each, sides: [true, true, true, true] });
  }
  return hits.sort((a, b) => area(a) - area(b))[0];
}

function cursorFor(hit) {
  if (state.mode === "draw") return "crosshair";
  if (!hit) return "default";
  const [left, top, right, bottom] = hit.sides;
  if (left && right) return hit.id === state.selected ? "move" : "pointer";
  return `${top ? "n" : bottom ? "s" : ""}${left ? "w" : right ? "e" : ""}-resize`;
}

function startDrawing(press) {
  const corner = state.draft?.id === null ? state.draft.corner : spotOf(press); // A box is one drag, or two clicks.
  let spot = spotOf(press);
  const sketch = () =>
    update({ draft: { id: null, frame: shown.frame, corner, box: upright(toFrame([...corner, ...spot])) } });
  sketch();
  drag(
    press,
    (move) => (spot = spotOf(move)),
    () => state.mode === "draw" && far(corner, spot) && drawBox(state.draft),
  );
}

function startMoving(press, { id, box, sides, kind }) {
  const [origin, frame] = [toFrame(spotOf(press)), shown.frame];
  let draft = null;
  update({ selected: id, frame, playing: false });
  const onMove = (move) => {
    if (!draft && !far(spotOf(press), spotOf(move))) return;
    const point = toFrame(spotOf(move));
    const moved = box.map((value, at) => value + sides[at] * (point[at % 2] - origin[at % 2]));
    update({ draft: (draft = { id, frame, kind, key: true, box: upright(moved) }) });
  };
  drag(press, onMove, () => draft && draft === state.draft && placeBox(draft));
}

function startPanning(press, onClick = () => state.mode || update({ selected: null, focus: [] })) {
  const point = toFrame(spotOf(press));
  let moved = press.button !== 0;
  const onMove = (move) => (moved ||= far(spotOf(press), spotOf(move))) && moveView(point, spotOf(move));
  drag(press, onMove, () => moved || onClick());
}

canvas.addEventListener("pointerdown", (press) => {
  const hit = grab(spotOf(press));
  if (press.button !== 0) startPanning(press);
  else if (state.tool) pressMarks(press, startPanning);
  else if (state.mode === "draw") startDrawing(press);
  else if (!hit) startPanning(press);
  else if (state.mode) choose(hit.id);
  else startMoving(press, hit);
});

canvas.addEventListener("pointermove", (move) => {
  const { draft, mode } = state;
  if (mode === "draw" && draft?.corner) {
    update({ draft: { ...draft, frame: shown.frame, box: upright(toFrame([...draft.corner, ...spotOf(move)])) } });
  }
  if (!move.buttons) canvas.style.cursor = state.tool ? hoverMarks(move) : cursorFor(grab(spotOf(move)));
});

canvas.addEventListener("wheel", (wheel) => {
  wheel.preventDefault();
  moveView(toFrame(spotOf(wheel)), spotOf(wheel), Math.exp(-wheel.deltaY * (wheel.ctrlKey ? 0.01 : 0.002)));
});
canvas.addEventListener("dblclick", (click) => state.tool || grab(spotOf(click)) || fit());
canvas.addEventListener("contextmenu", (event) => event.preventDefault());
