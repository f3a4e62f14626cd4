// Pictures, seeking and playback. A frame is shown only once both its picture and its boxes are here.

import { getPicture } from "./api.js";
import { boxesAt, loadBoxes, loadBoxesAround } from "./boxes.js";
import { clamp, state, update, watch } from "./state.js";

const AHEAD = 8;
const BEHIND = 3;
const pictures = new Map(); // By frame: an ImageBitmap, or null where there is none.
const coming = new Set();
let jumping = false;

/** The frame on the screen, which lags behind `state.frame` while that is fetched. */
export const shown = { frame: null, picture: null };

async function load(frame, sharp) {
  coming.add(frame);
  const picture = await getPicture("frame", { number: frame, sharp });
  if (picture && !sharp) picture.isPreview = picture.width < state.size[0];
  forget(frame);
  pictures.set(frame, picture);
  coming.delete(frame);
  update();
}

function forget(frame) {
  if (pictures.get(frame) !== shown.picture) pictures.get(frame)?.close();
  pictures.delete(frame);
}

const ready = (frame) => boxesAt(frame) && (!state.pixels || pictures.has(frame));
const stride = () => (state.playing ? Math.max(1, Math.round((state.fps * state.speed) / 36)) : 1);

async function jump(frame) {
  jumping = true;
  await Promise.all([
    loadBoxes(frame),
    state.pixels && !pictures.has(frame) && !coming.has(frame) && load(frame, false),
  ]);
  jumping = false;
  show(frame); // Even if the pointer has moved on, so that scrubbing shows something.
  update();
}

function show(frame) {
  if (!ready(frame)) return;
  const previous = shown.picture;
  Object.assign(shown, { frame, picture: pictures.get(frame) });
  if (previous && ![...pictures.values()].includes(previous)) previous.close();
}

function supply() {
  const { frame } = state;
  if (!ready(frame)) return jumping || coming.has(frame) ? loadBoxes(frame) : jump(frame);
  show(frame);
  loadBoxesAround(frame);
  if (!state.pixels) return;
  const wanted = Array.from({ length: AHEAD + 1 }, (_, step) => frame + step * stride());
  if (!state.playing) wanted.push(...Array.from({ length: BEHIND }, (_, step) => frame - 1 - step));
  for (const number of pictures.keys()) if (number < frame - BEHIND || number > wanted[AHEAD]) forget(number);
  for (const number of wanted) {
    const lacking = !pictures.has(number) || pictures.get(number)?.isPreview;
    if (lacking && coming.size < 3 && !coming.has(number) && number >= 1 && number <= state.length) load(number, true);
  }
}
watch(supply);

export const seek = (frame) => update({ frame: clamp(Math.round(frame), 1, state.length), playing: false });

let playback = 0;
export function togglePlay() {
  update({ playing: !state.playing, frame: !state.playing && state.frame === state.length ? 1 : state.frame });
  const own = ++playback;
  let due = null;
  requestAnimationFrame(function tick(now) {
    if (!state.playing || own !== playback) return;
    const interval = (1000 * stride()) / (state.fps * state.speed);
    const next = Math.min(state.frame + stride(), state.length);
    due ??= now + interval;
    if (now >= due - 4 && ready(next)) {
      due = Math.max(due, now - 2 * interval) + interval; // After a stall it goes on from there, and skips nothing.
      update({ frame: next, playing: next < state.length });
    }
    requestAnimationFrame(tick);
  });
}
