// Edits that take more than one step on the page.

import { edit } from "./api.js";
import { boxOf, loadBoxes, outlineNow } from "./boxes.js";
import { ask, answer, choices, make, toast } from "./dom.js";
import { seek } from "./player.js";
import { className, state, update } from "./state.js";

export const here = () => ({ track: state.selected, frame: state.frame });

/** The draft stays on the screen until the saved box can take its place. */
async function saveDraft(draft, action, details) {
  const reply = await edit(action, { frame: draft.frame, box: draft.box, ...details });
  await loadBoxes(draft.frame);
  if (state.draft === draft) update({ draft: null });
  return reply;
}

export const placeBox = (draft) => saveDraft(draft, "place", { track: draft.id });

export async function drawBox(draft) {
  update({ mode: null, draft: (draft = { ...draft, corner: null }) });
  const { select } = await saveDraft(draft, "draw", { class_id: state.tracks.get(state.selected)?.kind });
  if (select && state.pixels && draft.frame < state.length) follow({ track: select, frame: draft.frame });
}

export function follow(spot) {
  toast(`Following ${spot.track}…`);
  return edit("follow", spot);
}

export async function toggleKeyframe() {
  const spot = here();
  await loadBoxes(spot.frame);
  const own = boxOf(spot.track, spot.frame);
  const box = own?.box ?? outlineNow();
  if (own?.key) edit("unkey", spot);
  else if (box) edit("place", { ...spot, box });
}

/** As in CVAT, O takes an object out of view, and brings it back. */
export async function toggleOutside() {
  const spot = here();
  await loadBoxes(spot.frame);
  if (boxOf(spot.track, spot.frame)) edit("delete", { ...spot, extent: "onward" });
  else toggleKeyframe();
}

export const toggleMode = (mode) =>
  update({ mode: state.mode === mode ? null : mode, tool: null, draft: null, playing: false });

/** A track was clicked: on the frame, in the list or on the timeline. */
export function choose(id) {
  const { mode, selected } = state;
  if (!["merge", "swap"].includes(mode) || selected === null) return update({ selected: id });
  if (id === selected) return;
  update({ mode: null });
  if (mode === "swap") edit("swap", { ...here(), other: id });
  else merge(selected, id);
}

async function merge(track, other) {
  const { refused } = await edit("merge", { track, other });
  if (!refused?.overlap) return;
  seek(refused.overlap);
  update({ focus: [track, other] });
  const keep = await ask(
    `Merge ${track} and ${other}`,
    make("p.overlap", `${refused.message} Whose boxes stay there?`),
    choices(["Cancel"], [`Keep those of ${other}`, other], [`Keep those of ${track}`, track]),
  );
  update({ focus: [] });
  if (keep !== undefined) edit("merge", { track, other, keep });
}

export async function remove() {
  const spot = here();
  const extents = [
    ["This box", "box"],
    ["From here on", "onward"],
    ["The whole track", "track"],
  ];
  const extent = await ask(`Delete from track ${spot.track}`, choices(["Cancel"], ...extents));
  if (extent) edit("delete", { ...spot, extent });
}

export async function classify() {
  const track = state.selected;
  const input = make("input", { placeholder: "A name or a number", maxLength: 200, autofocus: true });
  input.setAttribute("list", "classes");
  input.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), answer(true)));
  const known = Object.values(state.classes).map((value) => make("option", { value }));
  const now = make("p.faint", `It is now ${className(state.tracks.get(track).kind) || "class 0"}.`);
  const content = [now, input, make("datalist", { id: "classes" }, known), choices(["Cancel"], ["Change", true])];
  if ((await ask(`Class of track ${track}`, ...content)) && input.value.trim())
    edit("classify", { track, name: input.value });
}

/** The first press starts a range, and the second ends it. */
export function mark() {
  const { markFrom, frame } = state;
  update({ markFrom: markFrom === null ? frame : null });
  if (markFrom !== null) edit("mark", { first: markFrom, last: frame });
}

export function unmark() {
  const range = state.reviewed.find(([first, last]) => first <= state.frame && state.frame <= last);
  if (range) edit("mark", { first: range[0], last: range[1], reviewed: false });
  else toast("This frame is not marked as reviewed.");
}
