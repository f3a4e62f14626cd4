// The queue of doubts, and the card that shows one with its fix.

import { edit, getJson, getPicture, pause } from "./api.js";
import { loadBoxes } from "./boxes.js";
import { $, chip, FONT, make, surface, theme, toast } from "./dom.js";
import { seek, shown } from "./player.js";
import { lookAt } from "./stage.js";
import { colour, state, update, watch } from "./state.js";

const nameOf = (doubt) => doubt?.name.join();
const placeOf = (doubt) => state.doubts.findIndex((each) => nameOf(each) === nameOf(doubt));
const PAGE = 30;
let limit = PAGE;
let fetchedFor = null; // The revision that the queue belongs to.

async function refresh() {
  const { revision } = state;
  await loadBoxes(state.frame); // The result of an edit comes first.
  const { doubts, count, searching, message } = await getJson("doubts", { limit }).catch(() => ({}));
  if (revision !== state.revision) return;
  if (!doubts) return toast(message ?? "The search for doubts failed. The server's terminal says why.", true);
  // Stay on this doubt, or else go on to the next that is left.
  const onward = state.doubts.slice(Math.max(placeOf(state.doubt), 0)).map(nameOf);
  const byName = new Map(doubts.map((each) => [nameOf(each), each]));
  const doubt = byName.get(onward.find((name) => byName.has(name))) ?? doubts[0] ?? null;
  const focus = nameOf(doubt) === nameOf(state.doubt) ? state.focus : [];
  fetchedFor = revision;
  update({ doubts, doubt, doubtCount: count, searching, focus });
  if (searching) pause(400).then(refresh);
}
let refreshing;
watch(
  () => (refreshing = refresh()),
  () => [state.revision, limit],
);

function visit(doubt) {
  if (!doubt) return update({ focus: [] });
  const [[one], [other, frame]] = doubt.spots;
  seek(frame);
  lookAt(doubt.crops[1][0].box);
  update({ doubt, focus: [one, other], selected: other, mode: null });
  if (placeOf(doubt) > limit - 5) limit = Math.min(limit + PAGE, 1000);
}

/** The first press goes to the doubt on the card, and later ones move along the queue. */
export function step(by) {
  visit(state.focus.length ? state.doubts.at((placeOf(state.doubt) + by) % state.doubts.length) : state.doubt);
}

export async function decide(accepted) {
  const { doubt } = state;
  if (state.unsaved || fetchedFor !== state.revision) return; // The card is about to change.
  const { action, ...fix } = doubt.fix;
  const { refused } = await (accepted ? edit(action, fix) : edit("confirm", { doubt: doubt.name, spots: doubt.spots }));
  if (refused) return;
  await new Promise(requestAnimationFrame);
  await refreshing;
  visit(state.doubt);
}

let crops = new Map();
let cutting = Promise.resolve(); // One at a time: the video is then decoded forwards, and a jump need not wait for all.
/** A promise of the picture round a box, which is kept while its doubt is at hand. */
function cropOf({ frame, box: own }, shape) {
  const box = state.pixels ? own : [0, 0, ...state.size]; // Without pixels, a box's place is all there is to see.
  const key = `${frame} ${box} ${shape}`;
  const height = (state.pixels ? 1.25 : 1) * Math.max(box[3] - box[1], (box[2] - box[0]) / shape, 8);
  const area = [(box[0] + box[2] - height * shape) / 2, (box[1] + box[3] - height) / 2, height * shape, height];
  if (state.pixels && !crops.has(key)) crops.set(key, (cutting = cutting.then(() => cutOut(frame, area))));
  crops = new Map([...crops].slice(-36));
  return { area, picture: crops.get(key) };
}

async function cutOut(frame, area) {
  while (shown.frame !== state.frame && !state.playing) await pause(20);
  const whole = await getPicture("frame", { number: frame, sharp: false });
  if (!whole) return null;
  const part = area.map((value) => Math.ceil((value * whole.width) / state.size[0]));
  return createImageBitmap(whole, ...part, { resizeHeight: 260, resizeQuality: "medium" })
    .catch(() => null)
    .finally(() => whole.close());
}

async function paintCrop(canvas, crop, id) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const { area, picture } = cropOf(crop, width / height);
  const bitmap = await picture;
  const pen = surface(canvas);
  if (bitmap) pen.drawImage(bitmap, 0, 0, width, height);
  const [x1, y1, x2, y2] = crop.box.map((value, at) => ((value - area[at % 2]) * height) / area[3]);
  Object.assign(pen, { strokeStyle: colour(id), lineWidth: 1.5, font: `10px ${FONT}`, fillStyle: "#000a" });
  pen.strokeRect(x1, y1, x2 - x1, y2 - y1);
  pen.fillRect(0, height - 15, pen.measureText(crop.frame).width + 9, 15);
  pen.fillStyle = theme.text;
  pen.fillText(crop.frame, 5, height - 4);
}

function strip({ spots, crops, fix }, side) {
  const [id] = spots[side];
  const look = (frame) => (visit(state.doubt), seek(frame));
  const canvases = crops[side].map(({ frame }) => make("canvas", { onclick: () => look(frame) }));
  const label = spots[0][1] === spots[1][1] || fix.action === "delete" ? "" : ["before", "after"][side];
  queueMicrotask(() => canvases.forEach((canvas, at) => paintCrop(canvas, crops[side][at], id)));
  return make("div.strip", make("p", chip(id), " ", make("small", label)), canvases);
}

function paintCard() {
  const { doubt, searching } = state;
  if (!doubt) {
    const advice = "Play the video for missed objects, and mark what you have checked as reviewed.";
    const content = searching
      ? [make("p.faint", "Looking for mistakes…")]
      : [make("h3", "No doubts left"), make("p.faint", advice)];
    return $("#card").replaceChildren(...content);
  }
  const odds = `${Math.min(Math.round(100 * doubt.probability), 99)}% likely`;
  const button = (kind, label, key, onclick) => make(`button.${kind}`, { onclick }, label, make("kbd", key));
  $("#card").replaceChildren(
    make("h3", doubt.heading, make("small", { title: "The odds that there is a mistake here" }, odds)),
    strip(doubt, 0),
    strip(doubt, 1),
    make("p", make("b", `${doubt.proposal}?`)),
    make(
      "div.answers",
      button("primary", "Accept", "A", () => decide(true)),
      button("plain", "Reject", "Q", () => decide(false)),
      button("plain", "Next", "W", () => step(1)),
    ),
  );
  const { clientWidth, clientHeight } = $("#card canvas");
  const next = state.doubts[placeOf(doubt) + 1]?.crops.flat() ?? [];
  const prepare = (crop) =>
    state.doubt === doubt && crop.frame <= state.prepared && cropOf(crop, clientWidth / clientHeight);
  pause(400).then(() => next.forEach(prepare));
}
watch(paintCard, () => [JSON.stringify(state.doubt), state.searching]);

function paintList() {
  $("#doubt-count").textContent = state.searching ? "" : state.doubtCount.toLocaleString("en");
  const row = (doubt, place) =>
    make(
      doubt === state.doubt ? "button.row.on" : "button.row",
      { onclick: () => visit(state.doubts[place]) },
      make("i", { style: `opacity: ${0.2 + 0.8 * doubt.probability}` }),
      make("div", make("span", doubt.heading), make("small", doubt.proposal)),
      make("small", doubt.spots[1][1]),
    );
  $("#doubt-list").replaceChildren(...state.doubts.map(row));
  $("#doubt-list .on")?.scrollIntoView({ block: "nearest" });
}
// Most edits leave the list as it is.
const wording = () => state.doubts.map(({ name, proposal }) => `${name} ${proposal}`).join();
watch(paintList, () => [wording(), nameOf(state.doubt), state.doubtCount, state.searching]);
