// The dialogs for learning, importing and exporting.

import { download, edit, upload } from "./api.js";
import { $, answer, ask, choices, make, plural } from "./dom.js";
import { seek } from "./player.js";
import { state, update } from "./state.js";

const saveModel = () => download("model", {}, `${state.name}.safetensors`);
const option = (value, title, note) =>
  make("button.row", { onclick: () => answer(value) }, make("div", make("span", title)), make("small", note));

export async function learn(action = "learn") {
  const heading = action === "learn" ? "Learning from your edits" : "Tracking again";
  ask(heading, make("p.faint", "Your edits and reviewed frames stay as they are."), make("progress"));
  const { refused, summary, title } = await edit(action);
  if (refused) return answer();
  if (title) return showChanges(summary);
  const content = [make("p", summary ?? ""), choices(["Track again with this model", true], ["Close"])];
  if (await ask("The model stays as it was", ...content)) learn("track_again");
}

async function showChanges(summary) {
  const { counts, links } = state.changes;
  const figure = (name, label) => make("p", make("b", counts[name].toLocaleString("en")), make("small", label));
  const picked = await ask(
    "What changed",
    ...(summary ? [make("p", summary)] : []),
    make(
      "div.figures",
      figure("joined", "joined"),
      figure("parted", "parted"),
      figure("added", "new boxes"),
      figure("removed", "boxes gone"),
    ),
    make(
      "div.scrolls",
      links.map((link) => option(link, link.text, `frame ${link.frame}`)),
    ),
    choices(["Undo", "undo"], ...(state.learned ? [["Save the model", "save"]] : []), ["Keep"]),
  );
  if (picked === "undo") edit("undo");
  else if (picked === "save") saveModel();
  else if (picked) {
    seek(picked.frame);
    update({ selected: state.tracks.has(picked.track) ? picked.track : null });
  }
}
export const reviewChanges = () => showChanges();

export async function exportTracks() {
  const options = state.formats.map((format) => option(format, format[1], format[2]));
  if (state.learned) options.push(option("model", "The learned model, for other videos", ".safetensors"));
  const picked = await ask("Export", make("div.scrolls", options), choices(["Cancel"]));
  if (picked === "model") saveModel();
  else if (picked) download("export", { format: picked[0] }, state.name + picked[2]);
}

$("#file").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  const warning = `Its tracks take the place of the ${plural(state.tracks.size, "track")} here. Undo brings them back.`;
  if (file && (await ask(`Import ${file.name}`, make("p", warning), choices(["Cancel"], ["Import", true]))))
    upload(file);
});
