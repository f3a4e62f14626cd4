// Starts the page, and keeps its bars of buttons in step with the state.

import { keepInStep, reload } from "./api.js";
import { COMMANDS } from "./commands.js";
import { $, chip, icon, make } from "./dom.js";
import { seek } from "./player.js";
import "./pointer.js";
import { clock, state, update, watch } from "./state.js";
import "./tracks.js";

const buttons = [...document.querySelectorAll("[data-command]")];
for (const button of buttons) {
  const { keys, text, run } = COMMANDS[button.dataset.command];
  button.title = keys.length ? `${text} (${keys[0]})` : text;
  button.onclick = () => run();
  if (!button.textContent) button.ariaLabel = text;
  if (button.dataset.icon) button.prepend(icon(button.dataset.icon));
  if ("key" in button.dataset) button.append(make("kbd", keys[0]));
}

const TOOL_PROMPTS = {
  points: "Click a spot on the ground, and type its x and y in metres.",
  lines: "Click the two ends of a line. Its arrow points forward.",
  zones: "Click the corners of a zone, and then the first again.",
};

function prompt() {
  const { mode, selected, markFrom, frame, tool } = state;
  if (tool) return TOOL_PROMPTS[tool];
  if (mode === "draw") return "Drag a box round the object.";
  if (mode && selected === null) return `Click the first track to ${mode}.`;
  if (mode === "merge")
    return `Click the track to merge with ${selected}: on any frame, in the list or on the timeline.`;
  if (mode === "swap") return `Click the track to swap with ${selected} from frame ${frame} on.`;
  return markFrom === null ? "" : `Reviewing from frame ${markFrom}. Mend what you see, then press B where you stop.`;
}

function paintButtons() {
  for (const button of buttons) {
    const name = button.dataset.command;
    button.disabled = !COMMANDS[name].applies();
    const held = [state.mode, state.tool, state.tool && "measure", state.markFrom !== null && "mark"];
    button.classList.toggle("on", held.includes(name));
  }
}

function paintFacts() {
  document.title = `${state.name} · Trackwright`;
  Object.assign($("#name"), { textContent: state.name, title: state.file });
  const reviewed = state.reviewed.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  $("#reviewed").textContent = `${Math.floor((100 * reviewed) / state.length)}% reviewed`;
}

function paintSaved() {
  const { failure, unsaved } = state;
  const textContent = failure ? `Not saved. ${failure}. Trying again…` : unsaved ? "Saving…" : "Saved";
  Object.assign($("#saved"), { textContent, className: failure ? "failed" : unsaved ? "saving" : "" });
}

function paintClock() {
  $("#frame").value = state.frame;
  $("#clock").textContent = `/ ${state.length}  ·  ${clock(state.frame)}`;
}

watch(paintButtons);
watch(paintFacts, () => [state.revision]);
watch(paintSaved, () => [state.failure, state.unsaved]);
watch(paintClock, () => [state.frame, state.length]);
watch(
  () => Object.assign($("#prompt"), { textContent: prompt(), hidden: !prompt() }),
  () => [prompt()],
);
watch(
  () => $("#play").replaceChildren(icon(state.playing ? "pause" : "play")),
  () => [state.playing],
);
watch(
  () => $("#chosen").replaceChildren(state.selected === null ? "" : chip(state.selected)),
  () => [state.selected],
);

$("#frame").addEventListener("change", ({ target }) => (seek(target.valueAsNumber || state.frame), paintClock()));
$("#speed").addEventListener("change", ({ target }) => (update({ speed: Number(target.value) }), target.blur()));

await reload();
keepInStep();
