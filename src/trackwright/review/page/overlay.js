// Ground points, their grid, lines and zones, drawn over the frame.

import { FONT, theme } from "./dom.js";
import { state } from "./state.js";

const TINTS = { points: theme.warn, lines: theme.accent, zones: theme.good };

export function paintMarks(pen, toScreen) {
  const { marks, marked, tool, sketch, aim } = state;
  Object.assign(pen, { font: `700 11px ${FONT}`, globalAlpha: 1, lineJoin: "round", lineCap: "round" });
  paintGrid(pen, marked.grid ?? [], toScreen);
  for (const list of ["zones", "lines"]) {
    for (const { name, points } of marks[list]) {
      const spots = points.map(toScreen);
      outline(pen, list === "zones" ? [...spots, spots[0]] : spots, TINTS[list], list === "zones");
      if (list === "lines") paintArrow(pen, spots);
      if (list === tool) for (const spot of spots) dot(pen, spot, TINTS[list]);
      label(pen, name, spots[0], TINTS[list]);
    }
  }
  for (const [at, { pixel }] of marks.points.entries()) {
    dot(pen, toScreen(pixel), TINTS.points);
    label(pen, at + 1, toScreen(pixel), TINTS.points);
  }
  if (!sketch) return;
  outline(pen, [...sketch, aim].map(toScreen), TINTS[tool], tool === "zones");
  for (const point of sketch) dot(pen, toScreen(point), TINTS[tool]);
}

function paintGrid(pen, pieces, toScreen) {
  const [left, top, right, bottom] = toScreen([0, 0, ...state.size]);
  pen.save();
  pen.beginPath();
  pen.rect(left, top, right - left, bottom - top);
  pen.clip();
  pen.beginPath();
  for (const [x1, y1, x2, y2] of pieces.map(toScreen)) (pen.moveTo(x1, y1), pen.lineTo(x2, y2));
  pen.globalAlpha = state.tool === "points" ? 0.55 : 0.25;
  stroke(pen, TINTS.points, 1);
  pen.restore();
}

/** A dark rim keeps a light colour visible on light ground. */
function stroke(pen, tint, width) {
  Object.assign(pen, { strokeStyle: "#0007", lineWidth: width + 1.5 }).stroke();
  Object.assign(pen, { strokeStyle: tint, lineWidth: width }).stroke();
}

function outline(pen, spots, tint, filled) {
  pen.beginPath();
  for (const spot of spots) pen.lineTo(...spot);
  if (filled) Object.assign(pen, { fillStyle: `${tint}33` }).fill();
  stroke(pen, tint, 2.5);
}

/** It points forward, which is to the right of someone who walks along the line. */
function paintArrow(pen, [[x1, y1], [x2, y2]]) {
  pen.save();
  pen.translate((x1 + x2) / 2, (y1 + y2) / 2);
  pen.rotate(Math.atan2(y2 - y1, x2 - x1));
  pen.beginPath();
  [0, 0, -6, 0, 6].forEach((x, at) => pen.lineTo(x, [0, 26, 18, 26, 18][at]));
  stroke(pen, TINTS.lines, 2.5);
  pen.restore();
}

function dot(pen, spot, tint) {
  pen.beginPath();
  pen.arc(...spot, 4, 0, 2 * Math.PI);
  stroke(pen, tint, 3);
  Object.assign(pen, { fillStyle: theme.ground }).fill();
}

function label(pen, text, [x, y], tint) {
  pen.beginPath();
  pen.roundRect(x + 7, y - 22, pen.measureText(text).width + 10, 16, 3);
  Object.assign(pen, { fillStyle: tint }).fill();
  Object.assign(pen, { fillStyle: theme.ground }).fillText(text, x + 12, y - 10);
}
