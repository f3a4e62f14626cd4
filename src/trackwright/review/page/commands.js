// Every command once: its keys, its words for tooltips and the help, and when it applies.

import * as actions from "./actions.js";
import { edit } from "./api.js";
import { boxesAt } from "./boxes.js";
import { $, ask, choices, make } from "./dom.js";
import { decide, step } from "./doubts.js";
import { exportTracks, learn, reviewChanges } from "./exchange.js";
import { canRetrace, finishShape, retrace, useTool } from "./marks.js";
import { seek, togglePlay } from "./player.js";
import { fit, zoomBy } from "./stage.js";
import { state, update } from "./state.js";
import { detailsOf } from "./timeline.js";

const { here, toggleMode } = actions;
const selected = () => state.selected !== null && !state.tool;
const doubting = () => state.doubt && !state.tool;
const command = (keys, text, run, applies = () => true) => ({ keys, text, run, applies });
const held = (...details) => ({ ...command(...details), repeats: true });
const by = (frames) => () => seek(state.frame + frames);
const deleting = (extent) => () => edit("delete", { ...here(), extent });
const tool = (name) => () => useTool(state.tool === name ? null : name);
const retracing = (way) => [
  () => (state.tool ? retrace(way) : edit(way)),
  () => (state.tool ? canRetrace(way) : state[way] || state.unsaved),
];

/** To the selected track's next keyframe, or to where it next appears or disappears. */
async function landmark(side) {
  const [{ runs, keys }] = await detailsOf([state.tracks.get(state.selected)]);
  const starts = runs.filter(([first], at) => runs[at - 1]?.[1] !== first - 1).map(([first]) => first);
  const ends = runs.filter(([, last], at) => runs[at + 1]?.[0] !== last + 1).map(([, last]) => last);
  const onward = [...keys, ...starts, ...ends].filter((frame) => (frame - state.frame) * side > 0);
  seek(onward.sort((a, b) => (a - b) * side)[0] ?? state.frame);
}

function cycle(side) {
  const ids = (boxesAt(state.frame) ?? []).map(({ id }) => id).sort((a, b) => (a - b) * side);
  update({ selected: ids[(ids.indexOf(state.selected) + 1) % ids.length] ?? state.selected });
}

function cancel() {
  if (state.tool) return useTool(state.sketch && state.tool);
  const busy = state.mode || state.draft || state.markFrom !== null;
  update(busy ? { mode: null, draft: null, markFrom: null } : { selected: null, focus: [] });
}

const GROUPS = {
  "Move in time": {
    play: command(["Space"], "Play or pause", togglePlay),
    forward: held(["F", "→"], "Next frame", by(1)),
    back: held(["D", "←"], "Previous frame", by(-1)),
    leap: held(["V", "Shift+→"], "Ten frames on", by(10)),
    leapBack: held(["C", "Shift+←"], "Ten frames back", by(-10)),
    nextKey: held(["R"], "Next keyframe or end of the track", () => landmark(1), selected),
    previousKey: held(["E"], "Previous keyframe or end", () => landmark(-1), selected),
    first: command(["Home"], "First frame", () => seek(1)),
    last: command(["End"], "Last frame", () => seek(state.length)),
  },
  Look: {
    nextTrack: held(["↓"], "Select the next box", () => cycle(1)),
    previousTrack: held(["↑"], "Select the previous box", () => cycle(-1)),
    zoomIn: held(["+", "="], "Zoom in", () => zoomBy(1.3)),
    zoomOut: held(["-"], "Zoom out", () => zoomBy(1 / 1.3)),
    fit: command(["0"], "Fit the frame", fit),
    trails: command(["H"], "Hide or show trails", () => update({ trails: !state.trails })),
    cancel: command(["Esc"], "Cancel, or select nothing", cancel),
    help: command(["?", "F1"], "Keys and mouse", help),
  },
  Edit: {
    draw: command(["N"], "Draw a box and follow it", () => toggleMode("draw")),
    merge: command(["M"], "Merge with another track", () => toggleMode("merge")),
    split: command(["Alt+M"], "Split at this frame", () => edit("split", here()), selected),
    swap: command(["S"], "Swap with another from here on", () => toggleMode("swap")),
    keyframe: command(["K"], "Set or remove a keyframe", actions.toggleKeyframe, selected),
    follow: command(
      ["T"],
      "Follow on from where it stops",
      () => actions.follow(here()),
      () => selected() && state.pixels,
    ),
    fill: command(["I"], "Fill the nearest gap", () => edit("fill", here()), selected),
    classify: command(["L"], "Change the class", actions.classify, selected),
    removeBox: command(["X"], "Delete this box", deleting("box"), selected),
    outside: command(["O"], "Delete from here on, or bring back", actions.toggleOutside, selected),
    removeTrack: command(["Delete", "Backspace"], "Delete the track", deleting("track"), selected),
    remove: command([], "Delete…", actions.remove, selected),
    undo: command(["Ctrl+Z"], "Undo", ...retracing("undo")),
    redo: command(["Ctrl+Shift+Z", "Ctrl+Y"], "Redo", ...retracing("redo")),
  },
  Doubts: {
    accept: command(["A"], "Accept the fix", () => decide(true), doubting),
    reject: command(["Q"], "Reject it: the tracks are right", () => decide(false), doubting),
    nextDoubt: command(["W"], "Go to the next doubt", () => step(1), doubting),
    previousDoubt: command(["Shift+W"], "Go to the previous doubt", () => step(-1), doubting),
  },
  "Measure and count": {
    measure: command([], "Ground points, lines and zones", () => useTool(state.tool ? null : "points")),
    points: command(["G"], "Click ground points", tool("points")),
    lines: command(["J"], "Draw counting lines", tool("lines")),
    zones: command(["Z"], "Draw zones", tool("zones")),
    finish: command(["Enter"], "Close the zone", finishShape, () => state.sketch),
  },
  "Teach and exchange": {
    mark: command(["B"], "Begin or end a reviewed range", actions.mark),
    unmark: command(["Shift+B"], "Unmark this reviewed range", actions.unmark),
    learn: command(["Shift+L"], "Learn from the edits and track again", () => learn()),
    changes: command(["Shift+C"], "Show what that changed", reviewChanges, () => state.changes),
    import: command(["Ctrl+O"], "Import tracks", () => $("#file").click()),
    export: command(["Ctrl+S"], "Export", exportTracks),
  },
};
export const COMMANDS = Object.assign({}, ...Object.values(GROUPS));

const MOUSE = [
  ["Move or resize a box", "drag it or its edge"],
  ["Zoom and pan the frame", "wheel, drag"],
  ["Zoom the timeline", "Ctrl+wheel"],
  ["Pan the timeline", "Shift+wheel"],
];

function help() {
  const line = (text, keys) =>
    make(
      "p",
      make("span.grow", text),
      keys.map((key) => make("kbd", key)),
    );
  const section = (title, lines) => make("section", make("h3", title), lines);
  const keyed = (group) => Object.values(group).filter(({ keys }) => keys.length);
  const sections = Object.entries(GROUPS).map(([title, group]) =>
    section(
      title,
      keyed(group).map(({ text, keys }) => line(text, keys)),
    ),
  );
  const mouse = section(
    "Mouse",
    MOUSE.map(([text, how]) => line(text, [how])),
  );
  ask("Keys and mouse", make("div.keys", sections, mouse), choices(["Close"]));
}

const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

function nameOf({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  // With Alt on a Mac, or in another alphabet, a letter key gives some other character.
  const letter = /^[a-z]$/i.test(key) ? key.toUpperCase() : /^[ -~]$/.test(key) ? null : code.match(/^Key(.)$/)?.[1];
  const name = letter ?? NAMES[key] ?? key;
  const shifted = shiftKey && (letter || key.length > 1);
  return [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shifted && "Shift", name].filter(Boolean).join("+");
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target.closest("dialog") || $("dialog").open) return;
  if (target.matches("input, select")) return ["Enter", "Escape"].includes(key) && target.blur();
  const found = Object.values(COMMANDS).find(({ keys }) => keys.includes(nameOf(event)));
  if (!found || (key === "Enter" && !found.applies())) return; // Enter also presses a button.
  event.preventDefault();
  if (state.revision && found.applies() && (found.repeats || !event.repeat)) found.run();
});
