// The list of tracks. Only the rows in view exist.

import { choose } from "./actions.js";
import { getPicture } from "./api.js";
import { loadBoxes } from "./boxes.js";
import { $, chip, make, plural } from "./dom.js";
import { seek } from "./player.js";
import { className, state, update, watch } from "./state.js";

const list = $("#track-list");
const HEIGHT = 54;
let listed = [];
let rows = new Map(); // By track object, so an edited track gets a new row.
let fetching = false;

function open(track) {
  const elsewhere = state.frame < track.first || state.frame > track.last;
  if (elsewhere && !state.mode) seek(track.first);
  choose(track.id);
}

function makeRow(track) {
  const title = make("span", chip(track.id), " ", className(track.kind));
  const span = make("small", { title: plural(track.count, "box", "boxes") }, `${track.first} – ${track.last}`);
  const thumbnail = make("canvas", { width: 96, height: 96, hidden: !state.pixels });
  const row = make("button.row", { onclick: () => open(track) }, thumbnail, make("div", title, span));
  row.dataset.track = track.id;
  return row;
}

/** One at a time and not during playback, so that they never hold up the frame. */
async function fetchThumbnail() {
  const wanted = ([track, row]) => !row.pictured && row.triedAt !== state.prepared && track.first <= state.prepared;
  const [track, row] = [...rows].find(wanted) ?? [];
  if (!track || fetching || state.playing) return;
  [fetching, row.triedAt] = [true, state.prepared];
  await loadBoxes(state.frame);
  const picture = await getPicture("thumbnail", { track: track.id });
  if (picture) row.firstChild.getContext("2d").drawImage(picture, 0, 0);
  [fetching, row.pictured] = [false, Boolean(picture)];
  fetchThumbnail();
}

function filter() {
  const words = $("#filter").value.trim().toLowerCase();
  const fits = ({ id, kind }) => `${id}`.startsWith(words) || className(kind).toLowerCase().includes(words);
  listed = words ? state.order.filter(fits) : state.order;
  list.firstChild.style.height = `${listed.length * HEIGHT}px`;
  $("#track-count").textContent = state.order.length.toLocaleString("en");
}

function reveal() {
  const top = listed.findIndex(({ id }) => id === state.selected) * HEIGHT;
  if (top >= 0) list.scrollTop = Math.max(Math.min(list.scrollTop, top), top + HEIGHT - list.clientHeight);
}

function paint() {
  const first = Math.floor(list.scrollTop / HEIGHT);
  const inView = listed.slice(first, first + Math.ceil(list.clientHeight / HEIGHT) + 1);
  for (const [track, row] of rows) if (!inView.includes(track)) row.remove();
  rows = new Map(inView.map((track) => [track, rows.get(track) ?? list.firstChild.appendChild(makeRow(track))]));
  inView.forEach((track, at) => {
    const row = rows.get(track);
    row.style.top = `${(first + at) * HEIGHT}px`;
    row.classList.toggle("on", track.id === state.selected);
    row.classList.toggle("absent", state.frame < track.first || state.frame > track.last);
  });
  fetchThumbnail();
}

watch(filter, () => [state.order, $("#filter").value]);
watch(reveal, () => [state.selected]);
watch(paint);
list.addEventListener("scroll", () => update());
$("#filter").addEventListener("input", () => update());
$("#filter").addEventListener("keydown", ({ key }) => key === "Enter" && listed.length && open(listed[0]));
