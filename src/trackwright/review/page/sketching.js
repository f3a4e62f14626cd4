// The mouse on the frame while marks are made: click to add, and drag to move a point or to pan.

import { drag, far, spotOf } from "./dom.js";
import { addPoint, change, edited, finishShape } from "./marks.js";
import { toFrame, toScreen } from "./stage.js";
import { state, update } from "./state.js";

const GRIP = 8;
const pixelOf = (event) => toFrame(spotOf(event)).map((value) => Math.round(value * 10) / 10);
const under = (event) => (point) => !far(toScreen(point), spotOf(event), GRIP);

/** The points that the tool in hand moves. Those of other marks do not get in its way. */
const handles = (marks) => marks[state.tool].flatMap((mark) => mark.points ?? [mark.pixel]);
const handleAt = (event) => (state.sketch ? -1 : handles(state.marks).findIndex(under(event)));

export function hoverMarks(move) {
  if (state.sketch) update({ aim: pixelOf(move) });
  return handleAt(move) < 0 ? "crosshair" : "move";
}

/** `pan` takes over a press that is on no point, and calls back if it turns out to be a click. */
export function pressMarks(press, pan) {
  const [at, before] = [handleAt(press), state.marks];
  if (at < 0) return pan(press, () => click(press));
  let place = null;
  const onMove = (move) => {
    if (!place && !far(spotOf(press), spotOf(move))) return;
    const pixel = pixelOf(move);
    place = (marks) => handles(marks)[at].splice(0, 2, ...pixel);
    update({ marks: edited(place) });
  };
  drag(press, onMove, () => (place ? change(place, before) : state.tool !== "points" && click(press)));
}

function click(press) {
  const [sketch, pixel] = [state.sketch ?? [], pixelOf(press)];
  if (state.tool === "points") return addPoint(pixel);
  if (sketch.length && [sketch[0], sketch.at(-1)].some(under(press))) return finishShape();
  update({ sketch: [...sketch, pixel], aim: pixel });
  if (state.tool === "lines" && sketch.length) finishShape();
}
