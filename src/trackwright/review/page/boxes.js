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
  const frames = Array.from({ length: RUN }, () => []);
  for (let at = 0; at < values.length; at += 8) {
    const [frame, id, x1, y1, x2, y2, kind, flags] = values.subarray(at, at + 8);
    frames[(frame - 1) % RUN].push({ id, box: [x1, y1, x2, y2], kind, filled: flags & 1, key: flags & 2 });
  }
  if (run.revision === revision) run.frames = frames;
  update();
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
