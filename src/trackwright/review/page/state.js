// What the page knows. Parts of the page redraw from it once a screen refresh, after any change.

export const state = {
  // From the server.
  revision: null,
  name: "",
  fps: 30,
  size: [1, 1],
  length: 1,
  pixels: false,
  formats: [],
  classes: {},
  reviewed: [],
  undo: null,
  redo: null,
  learned: false,
  changes: null,
  patch: null, // The boxes that the last edit changed, until they have been taken in.
  prepared: 0,
  tracks: new Map(), // By identity. An edit puts a new object in a track's place.
  order: [], // The same, sorted.
  doubts: [],
  doubtCount: 0,
  searching: true,
  marks: { points: [], lines: [], zones: [] }, // A change puts a new object in its place.
  marked: {}, // What the server makes of them.
  // The page's own.
  frame: 1,
  playing: false,
  speed: 1,
  selected: null,
  doubt: null, // The doubt on the card.
  focus: [], // The tracks of the doubt being looked at.
  mode: null, // "draw", "merge" or "swap", while that waits for the pointer.
  tool: null, // "points", "lines" or "zones", while marks are made.
  sketch: null, // The points so far of a line or zone, and where the next would be.
  aim: null,
  markFrom: null, // Where the range being marked as reviewed starts.
  draft: null, // A box that is being dragged or saved: { id, frame, box }.
  trails: true,
  unsaved: 0,
  failure: null,
};

const painters = [];
let scheduled = false;

export function update(changes) {
  Object.assign(state, changes);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    if (state.revision) for (const paint of painters) paint();
  });
}

/** Call `paint` after every update, or only after those that change what `depends` lists. */
export function watch(paint, depends) {
  let last = null;
  painters.push(() => {
    const now = depends?.();
    if (now && last && now.every((value, place) => value === last[place])) return;
    last = now;
    paint();
  });
}

/** Take in the server's description of the project, or of what an edit changed. */
export function absorb({ tracks, whole, title, select, summary, patch, ...facts }) {
  state.patch = patch && { ...patch, base: state.revision };
  if (whole) state.tracks.clear();
  for (const [id, first, last, count, kind] of tracks) {
    if (count) state.tracks.set(id, { id, first, last, count, kind });
    else state.tracks.delete(id);
  }
  const selected = select ?? state.selected;
  const order = [...state.tracks.values()].sort((a, b) => a.id - b.id);
  const frame = Math.min(state.frame, facts.length);
  update({ ...facts, order, frame, selected: state.tracks.has(selected) ? selected : null });
}

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
export const className = (kind) => state.classes[kind] ?? (kind ? `class ${kind}` : "");
export const colour = (id) => `oklch(${[0.76, 0.86, 0.8][id % 3]} 0.16 ${(235 + (id % 100003) * 137.508) % 360})`;

export function clock(frame) {
  const seconds = Math.round(((frame - 1) / state.fps) * 100) / 100;
  return `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(2).padStart(5, "0")}`;
}
