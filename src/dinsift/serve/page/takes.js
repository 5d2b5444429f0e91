// One row per phrase, with its takes, and one for the room's noise.

import { sendEdit, sendRequest } from "./api.js";
import { $, createChangeDetector, createElement, createHandler, isolateText, showError, showMessage } from "./dom.js";
import { activeCapture, renderCaptureButton, startRecording, toggleCapture } from "./microphone.js";

export const RECOMMENDED_TAKE_COUNT = 3;
const NOISE = null; // in place of a phrase
const hasChanged = createChangeDetector();

export function renderTakes({ phrases, taughtPhrases, takes, noises, unusedTakes, unusedNoiseCount }) {
  // A button that is replaced under the pointer loses its click.
  if (!hasChanged(phrases, taughtPhrases, takes, noises, unusedTakes, unusedNoiseCount, activeCapture)) return;
  const focusedId = document.activeElement.id;
  const countUnusedTakes = (phrase) => unusedTakes.filter((text) => text === phrase).length;
  const phraseRows = phrases.map((phrase) => {
    const phraseTakes = takes.filter((take) => take.text === phrase);
    const note = `${phraseTakes.length} of ${RECOMMENDED_TAKE_COUNT}${taughtPhrases.includes(phrase) ? ", taught" : ""}`;
    return createRow(phrase, phrase, note, phraseTakes, countUnusedTakes(phrase));
  });
  const deletedPhrases = [...new Set(unusedTakes)].filter((text) => text && phrases.length && !phrases.includes(text));
  $("phrases").replaceChildren(
    ...phraseRows,
    createRow(NOISE, "The room's noise", "ten seconds or more, without speaking", noises, unusedNoiseCount),
    ...deletedPhrases.map((phrase) => createDeletedRow(phrase, countUnusedTakes(phrase), phrases)));
  if (focusedId) ($(focusedId) ?? $(focusedId.replace(/^\w+(-\d+)?/, "record")))?.focus({ preventScroll: true });
}

const createTitle = (text, note) =>
  createElement("div", {}, createElement("b", {}, isolateText(text)), " ", createElement("small", {}, note));

function createRow(phrase, title, note, takes, unusedCount) {
  const query = phrase === NOISE ? {} : { text: phrase };
  const createButton = (kind, label, description, action) => {
    const id = `${kind} ${JSON.stringify(phrase)}`;
    return renderCaptureButton(createElement("button", { id, onclick: createHandler(() => action(id)) }), label, description);
  };
  const toggleTake = (takeQuery) => (buttonId) => toggleCapture(buttonId, () => startTake(phrase, takeQuery));
  const controls = takes.map(({ id }, index) => {
    const name = `take ${index + 1} of ${title}`;
    return createElement("span", { className: "take" },
      createButton(`play-${index}`, `▶ ${index + 1}`, `Play ${name}`, () => playRecording(id)),
      createButton(`redo-${index}`, "Redo", name, toggleTake({ ...query, replaces: id })),
      createButton(`remove-${index}`, "×", `Remove ${name}`, () => sendEdit("DELETE", `api/recordings/${id}`)));
  });
  if (unusedCount) {
    const restoreTake = () => sendEdit("POST", "api/restoring", query);
    controls.push(createButton("restore", "Bring back", `the last removed take of ${title}`, restoreTake));
  }
  const recordButton = createButton("record", "Record", title, toggleTake(query));
  return createElement("li", {}, createTitle(title, note), recordButton, createElement("div", { className: "row" }, ...controls));
}

function createDeletedRow(deletedPhrase, takeCount, phrases) {
  const select = createElement("select", { ariaLabel: `Give the takes of ${deletedPhrase} to` },
    createElement("option", { value: "" }, "Give them to…"), ...phrases.map((phrase) => createElement("option", {}, phrase)));
  const relabelTakes = async () => select.value && sendEdit("POST", "api/restoring", { text: deletedPhrase, as: select.value });
  const button = createElement("button", { onclick: createHandler(relabelTakes) }, "Give");
  const title = createTitle(deletedPhrase, `is no longer a word; its takes (${takeCount}) are set aside`);
  return createElement("li", {}, title, createElement("div", { className: "row" }, select, button));
}

async function startTake(phrase, query) {
  const stopRecording = await startRecording(phrase !== NOISE && $("camera").checked);
  showMessage(phrase === NOISE ? "Recording the room. Say nothing." : `Say: ${phrase}`);
  return async (errorMessage) => {
    const recording = await stopRecording();
    if (!errorMessage) return uploadTake(recording, query);
    showError(`Not kept: ${errorMessage}.`, { label: "Keep what was recorded", action: () => uploadTake(recording, query) });
  };
}

async function uploadTake(recording, query) {
  showMessage("Checking the take…");
  try {
    await sendEdit("POST", "api/recordings", query, recording);
    showMessage("Kept.");
  } catch ({ status, message }) {
    const [label, retryQuery] = status === 422 ? ["Keep it anyway", { ...query, anyway: 1 }] : ["Send it again", query];
    showError(`Not kept: ${message}.`, { label, action: status === 400 ? undefined : () => uploadTake(recording, retryQuery) });
  }
}

async function playRecording(id) {
  const response = await sendRequest("GET", `api/recordings/${id}`);
  const player = new Audio(URL.createObjectURL(await response.blob()));
  player.onended = () => URL.revokeObjectURL(player.src);
  await player.play();
  showMessage("Playing.");
}
