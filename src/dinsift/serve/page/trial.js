// A trial replaces the server's words in this window only. It survives a reload.

import { fetchJson, store } from "./api.js";
import { $, createChangeDetector, createHandler, showMessage } from "./dom.js";
import { stopListening } from "./microphone.js";

const hasServerModelChanged = createChangeDetector();
let requestCount = 0;

// `kind` is "words" or "grammar", and also the id of the text field.
export async function startTrial(kind) {
  const { model, workspace } = store.state;
  const request = { kind, text: $(kind).value, language: $("language").value.trim() };
  const changesLanguage = !workspace && model.isTyped && request.language !== model.language;
  if (!request.text.trim() && !changesLanguage) return endTrial();
  showMessage("Getting your words ready…");
  if (await requestTrial(request)) showMessage("");
}

export async function endTrial() {
  requestCount += 1;
  await setTrial(null);
}

// A trial runs on the server's model, so it is requested again when that changes, and after a reload.
export function renderTrial({ model }) {
  $("end-trial").hidden = !store.trial;
  if (!hasServerModelChanged(model.revision) || !sessionStorage.trial) return;
  const restoreTrial = () => requestTrial(JSON.parse(sessionStorage.trial)).catch(async (error) => {
    await endTrial();
    throw error;
  });
  createHandler(restoreTrial)();
}

// Returns false if a later request has superseded this one.
async function requestTrial(request) {
  const requestIndex = ++requestCount;
  const { text: body, ...query } = request;
  const trial = await fetchJson("POST", "api/trial", { query, body });
  if (requestIndex < requestCount) return false;
  await setTrial({ ...trial, language: request.language }, request);
  return true;
}

async function setTrial(trial, request) {
  if (trial) sessionStorage.trial = JSON.stringify(request);
  else delete sessionStorage.trial;
  if (JSON.stringify(trial) === JSON.stringify(store.trial)) return;
  store.trial = trial;
  await stopListening(); // a stream keeps the trial that it was opened with
  store.render();
}
