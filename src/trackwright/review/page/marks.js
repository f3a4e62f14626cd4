// Ground points, lines and zones: changing and saving them, and the panel that lists them.

import { saveMarks } from "./api.js";
import { $, icon, make, toast } from "./dom.js";
import { state, update, watch } from "./state.js";

const steps = { undo: [], redo: [] };
let listed = null; // The marks that the panel's fields hold. Building them again would take the focus away.
let wanted = null; // The field to type in next.

/** Choose the tool "points", "lines" or "zones", or with null go back to the tracks. */
export const useTool = (tool) =>
  update({ tool, sketch: null, mode: null, draft: null, selected: null, focus: [], playing: false });

export function edited(edit) {
  const marks = structuredClone(state.marks);
  edit(marks);
  return marks;
}

export function change(edit, before = state.marks) {
  steps.undo.push(before);
  steps.redo = [];
  return store(edited(edit));
}

async function store(marks) {
  update({ marks, sketch: null });
  if ((await saveMarks(marks)).refused) Object.assign(steps, { undo: [], redo: [] });
}

export const canRetrace = (way) => steps[way].length;
export function retrace(way) {
  steps[way === "undo" ? "redo" : "undo"].push(state.marks);
  store(steps[way].pop());
}

export function addPoint(pixel) {
  wanted = `x of point ${state.marks.points.length + 1}`;
  change(({ points }) => points.push({ pixel, ground: [null, null] }));
}

export function finishShape() {
  const { tool, sketch, marks } = state;
  if (sketch.length < (tool === "zones" ? 3 : 2)) return toast("A zone needs three corners, and a line two ends.");
  const [kind, taken] = [tool.slice(0, -1), marks[tool].map(({ name }) => name)];
  let number = taken.length + 1;
  while (taken.includes(`${kind} ${number}`)) number++;
  wanted = `Name of ${kind} ${taken.length + 1}`;
  change((marks) => marks[tool].push({ name: `${kind} ${number}`, points: sketch }));
}

/** `read` gives what the text stands for, or undefined to refuse it. */
function field(ariaLabel, value, read, write, more) {
  const input = make("input", { ariaLabel, defaultValue: value ?? "", ...more });
  input.onchange = () => {
    const typed = read(input.value.trim());
    if (typed === undefined) return (input.value = input.defaultValue);
    input.defaultValue = input.value;
    const current = listed === state.marks;
    change((marks) => write(marks, typed));
    if (current) listed = state.marks;
  };
  return input;
}

function readMetres(text) {
  const number = Number(text.replace(",", ".").replace("−", "-").replace(/ *m$/, ""));
  if (!Number.isFinite(number) || /^-?[1-9]\d{0,2},\d{3}$/.test(text))
    return toast(`Type metres as a plain number, such as 4.5, and not ${text}.`, true);
  return text ? number : null;
}

const remover = (list, at, what) =>
  make(
    "button",
    { ariaLabel: `Remove ${what}`, title: "Remove", onclick: () => change((marks) => marks[list].splice(at, 1)) },
    icon("bin"),
  );

function pointRow({ ground }, at) {
  const fields = ["x", "y"].map((placeholder, axis) => {
    const write = ({ points }, metres) => (points[at].ground[axis] = metres);
    return field(`${placeholder} of point ${at + 1}`, ground[axis], readMetres, write, { placeholder });
  });
  return make("div.mark", make("span.chip", at + 1), fields, make("small", "m"), remover("points", at, `point ${at + 1}`));
}

const shapeRow = (list) => (shape, at) => {
  const what = `${list.slice(0, -1)} ${at + 1}`;
  const read = (name) => {
    if (!state.marks[list].some((other, place) => place !== at && other.name === name)) return name || undefined;
    toast(`There is already one named ${name}.`, true);
  };
  const write = (marks, name) => (marks[list][at].name = name);
  return make("div.mark", field(`Name of ${what}`, shape.name, read, write, { maxLength: 200 }), remover(list, at, what));
};

function paintLists() {
  if (listed === state.marks) return;
  listed = state.marks;
  const rows = { points: pointRow, lines: shapeRow("lines"), zones: shapeRow("zones") };
  for (const [list, row] of Object.entries(rows)) $(`#${list}`).replaceChildren(...listed[list].map(row));
  const input = $(`#marks [aria-label="${wanted}"]`);
  input?.focus();
  input?.select();
  wanted = null;
}

function verdict() {
  const { fault, doubt, step, misfit } = state.marked;
  if (fault || doubt) return fault ?? doubt;
  if (!step) return "Four points place the camera. The corners of a rectangle of known size will do.";
  const fit = misfit < 0.05 ? "" : ` The points agree to within ${misfit.toFixed(1)} pixels.`;
  return `The grid should lie on the ground, in squares of ${Number(step.toPrecision(3))}\u00a0m.${fit}`;
}

function paintPanel() {
  const { tool, marks, marked } = state;
  [$("#marks").hidden, $("#doubts").hidden] = [!tool, Boolean(tool)];
  Object.assign($("#verdict"), { textContent: verdict(), className: marked.fault || marked.doubt ? "bad" : "faint" });
  const project = state.file.split(/[\\/]/).pop();
  const word = /^\w[\w.-]*$/.test(project) ? project : `'./${project.replaceAll("'", "'\\''")}'`;
  const commands = [marked.step && "scene lift", (marks.lines.length || marks.zones.length) && "count"].filter(Boolean);
  $("#uses").replaceChildren(...commands.map((command) => make("code", `trackwright ${command} ${word}`)));
  Object.assign($("#uses"), { hidden: !commands.length, title: `The marks are in ${marked.file}` });
}

watch(paintPanel, () => [state.tool, state.marks, state.marked]);
watch(paintLists);
