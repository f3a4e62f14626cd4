// Talking to the server. Edits go one at a time, in order, and are sent again until they are on disk.

import { toast } from "./dom.js";
import { absorb, state, update } from "./state.js";

const RETRY_MS = 1000;
const address = (path, query) => `api/${path}?${new URLSearchParams(query)}`;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The response, once the server can be reached. */
export async function get(path, query = {}) {
  for (;;) {
    try {
      return await fetch(address(path, query));
    } catch {
      await pause(RETRY_MS);
    }
  }
}

export const getJson = async (path, query) => (await get(path, query)).json();

/** An ImageBitmap, or null where there is no picture. */
export const getPicture = (path, query) =>
  get(path, query)
    .then((response) => response.blob())
    .then(createImageBitmap)
    .catch(() => null);

async function refusal(response) {
  const reason = await response.json().catch(() => ({}));
  return { message: "Something went wrong in the server. Its terminal says what.", ...reason };
}

export async function reload() {
  const response = await get("project");
  if (response.ok) absorb(await response.json());
  else toast((await refusal(response)).message, true);
}

let queue = Promise.resolve();
let epoch = 0; // Rises when the project turns out to have changed, which voids the edits that are waiting.

/** Gives the server's answer, or its reason for refusing as `{ refused }`. */
function send(path, query, body, headers) {
  const made = epoch;
  update({ unsaved: state.unsaved + 1 });
  const result = queue.then(() => (made === epoch ? deliver(path, query, { body, headers }) : { refused: {} }));
  queue = result.catch(reportError).then(() => update({ unsaved: state.unsaved - 1, failure: null }));
  return result;
}

async function deliver(path, query, request) {
  const ofMarks = path === "marks"; // They have a file and a revision of their own.
  const base = ofMarks ? state.marked.revision : state.revision;
  const target = address(path, { ...query, base, revision: crypto.randomUUID() });
  for (;;) {
    const response = await fetch(target, { method: "POST", ...request }).catch(() => null);
    const reply = response?.ok && (await response.json().catch(() => null));
    if (reply) {
      (ofMarks ? update : absorb)(reply);
      if (reply.title) toast(reply.title);
      return reply;
    }
    const refused = response && !response.ok ? await refusal(response) : null;
    if (refused && response.status !== 503) {
      if (!refused.overlap) toast(refused.message, true);
      if (response.status === 409 || ofMarks) await reload().then(() => epoch++);
      return { refused };
    }
    update({ failure: refused?.message ?? "The server does not answer" });
    await pause(RETRY_MS);
  }
}

const sendJson = (path, query, body) => send(path, query, JSON.stringify(body), { "Content-Type": "application/json" });
export const edit = (action, details = {}) => sendJson("edit", { action, near: state.frame }, details);
export const saveMarks = (marks) => sendJson("marks", {}, marks);

export const upload = async (file) => send("import", { name: file.name }, new Blob([await file.arrayBuffer()]));

/** Notice edits made in another tab, and how much of the video is prepared. */
export async function keepInStep() {
  for (; ; await pause(1500)) {
    const known = state.revision;
    const { revision, prepared } = await getJson("pulse").catch(() => state);
    if (prepared !== state.prepared) update({ prepared });
    if (revision !== known && known === state.revision && !state.unsaved) await reload().catch(reportError);
  }
}

export async function download(path, query, name) {
  await queue;
  const response = await get(path, query);
  if (!response.ok) return toast((await refusal(response)).message, true);
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

addEventListener("beforeunload", (event) => state.unsaved && event.preventDefault());
