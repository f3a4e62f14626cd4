// The boxes near the current frame, fetched in runs of frames.

import { get, getJson } from "./api.js";
import { state, update } from "./state.js";

const RUN = 16;
const runs = new Map();
const runOf = (frame) => Math.floor((frame - 1) / RUN);
export const trailFrames = () => Math.min(Math.round(state.fps), 2 * RUN);

/** The frame's boxes, or undefined while they are on their way. After an edit, the old ones until then. */
export const boxesAt = (frame) => runs.get(runOf(frame))?.frames?.[(frame - 1) % RUN];
export const boxOf = (id, frame = state.frame) => boxesAt(frame)?.find((each) => each.id === id);

export function loadBoxes(frame) {
  if (state.patch) takeIn(state.patch);
  const number = runOf(frame);
  if (!runs.has(number)) runs.set(number, {});
  const run = runs.get(number);
  if (run.revision !== state.revision) Object.assign(run, { revision: state.revision, ready: fetchRun(number, run) });
  return run.ready;
}

async function fetchRun(number, run) {
  const { revision } = state;
  const response = await get("boxes", { first: number * RUN + 1, count: RUN });
  const values = new Float64Array(await response.arrayBuffer());
  const empty = Array.from({ length: RUN }, () => []);
  if (run.revision === revision) Object.assign(run, { frames: unpack(values, number, empty), held: revision });
  update();
}

/** Bring the runs that an edit's answer covers up to date. The others are fetched again. */
function takeIn({ base, ids, first, last, values }) {
  state.patch = null;
  for (const [number, run] of runs) {
    if (run.held !== base || number * RUN + 1 < first || (number + 1) * RUN > last) continue;
    const others = run.frames.map((boxes) => boxes.filter(({ id }) => !ids.includes(id)));
    Object.assign(run, { frames: unpack(values, number, others), revision: state.revision, held: state.revision });
  }
}

/** Add to the `frames` of a run its boxes among `values`. */
function unpack(values, number, frames) {
  for (let at = 0; at < values.length; at += 8) {
    const box = [values[at + 2], values[at + 3], values[at + 4], values[at + 5]];
    const [id, kind, flags] = [values[at + 1], values[at + 6], values[at + 7]];
    frames[values[at] - 1 - number * RUN]?.push({ id, box, kind, filled: flags & 1, key: flags & 2 });
  }
  return frames;
}

/** Fetch what the trails and the next steps need, and forget what is far away. */
export async function loadBoxesAround(frame) {
  await loadBoxes(frame);
  if (runOf(frame) !== runOf(state.frame)) return;
  const last = Math.min(frame + RUN * Math.max(state.speed, 1), state.length);
  for (let run = runOf(Math.max(frame - trailFrames(), 1)); run <= runOf(last); run++) loadBoxes(run * RUN + 1);
  for (const number of runs.keys()) if (Math.abs(number - runOf(frame)) > 8) runs.delete(number);
}

let outline = {};
/** Where the selected track would be, in a frame where it has no box. */
export function outlineNow() {
  const { selected: track, frame, revision, playing } = state;
  if (track === null || playing || !boxesAt(frame) || boxOf(track)) return null;
  const key = `${revision} ${track} ${frame}`;
  if (outline.key !== key && !outline.waiting) {
    outline.waiting = getJson("outline", { track, frame }).then((box) => {
      outline = { key, track, box };
      update();
    });
  }
  return outline.track === track ? outline.box : null;
}
