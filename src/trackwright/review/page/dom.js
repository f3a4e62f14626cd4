// Building blocks. Text only ever becomes text nodes, never markup.

import { colour, update } from "./state.js";

export const $ = (selector) => document.querySelector(selector);
export const FONT = "Inter, system-ui, sans-serif";
export const theme = Object.fromEntries(
  ["ground", "panel", "raised", "line", "text", "faint", "accent", "good", "warn"].map((name) => [
    name,
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`),
  ]),
);

/** `make("p.faint", { onclick }, "text", child)`; the properties may be left out. */
export function make(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  node.append(...children.flat());
  return node;
}

export const chip = (id) => make("span.chip", { style: `background: ${colour(id)}` }, id);
export const plural = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

const ICONS = {
  undo: "M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7",
  redo: "m10.5 3 3 3-3 3M13.5 6h-7a3.5 3.5 0 0 0 0 7H9",
  spark: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14l-1.6-4.4L2 8l4.4-1.6z",
  help: "M5.5 5.5a2.5 2.5 0 1 1 3.7 2.2C8.4 8.2 8 8.7 8 9.7M8 12.7v.1",
  bin: "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
  play: "M5 3v10l8-5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  back: "M10 4 6 8l4 4",
  forward: "m6 4 4 4-4 4",
  leapBack: "M7.5 4l-4 4 4 4M12.5 4l-4 4 4 4",
  leap: "m3.5 4 4 4-4 4M8.5 4l4 4-4 4",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** A canvas's context, cleared and measured in CSS pixels. */
export function surface(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

const SLOP = 3; // A click may wander this far without becoming a drag.
export const spotOf = (event) => [event.offsetX, event.offsetY];
export const far = (a, b, limit = SLOP) => Math.hypot(a[0] - b[0], a[1] - b[1]) > limit;

/** Follow the pointer from a press until it is let go. */
export function drag(press, onMove, onEnd) {
  const target = press.currentTarget;
  const done = new AbortController();
  target.setPointerCapture(press.pointerId);
  target.addEventListener("pointermove", onMove, { signal: done.signal });
  target.addEventListener("lostpointercapture", () => (done.abort(), onEnd?.()), { signal: done.signal });
}

let toastTimer;
export function toast(text, isError = false) {
  Object.assign($("#toast"), { textContent: text, hidden: false, className: isError ? "error" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), isError ? 7000 : 2500);
}

let settle = () => {};
/** Show a dialog. Gives the value that `answer` is called with, or undefined if it is dismissed. */
export function ask(heading, ...content) {
  settle();
  update({ playing: false });
  $("dialog").replaceChildren(make("h2", heading), ...content);
  $("dialog").showModal();
  return new Promise((resolve) => (settle = resolve));
}

export function answer(value) {
  settle(value);
  $("dialog").close();
}
$("dialog").addEventListener("cancel", () => settle());

/** A row of buttons for a dialog, from pairs of label and value. The last is the default. */
export function choices(...pairs) {
  const button = ([label, value], place) => {
    const last = place === pairs.length - 1;
    return make(last ? "button.primary" : "button.plain", { onclick: () => answer(value), autofocus: last }, label);
  };
  return make("div.choices", pairs.map(button));
}
