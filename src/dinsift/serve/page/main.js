// Renders the page from the server's state, and binds the controls.

import { describeTokenError, refreshState, sendEdit, sendRequest, setToken, store } from "./api.js";
import { $, createElement, createHandler, measureFooter, showMessage } from "./dom.js";
import { readDroppedFiles, transcribeFiles } from "./files.js";
import { startFilmedTry, startListening } from "./listening.js";
import { renderCaptureButton, toggleCapture } from "./microphone.js";
import { renderModel } from "./model.js";
import { clearResults } from "./results.js";
import { renderTakes } from "./takes.js";
import { renderTraining, startTraining } from "./training.js";
import { endTrial, renderTrial, startTrial } from "./trial.js";
import { initializeEditor, renderEditor, saveWords } from "./words.js";

store.render = () => {
  const { state, trial, connectionError } = store;
  const needsToken = connectionError?.status === 401;
  $("token-form").hidden = !needsToken;
  if (needsToken) $("connection").textContent = describeTokenError();
  else $("connection").textContent = connectionError ? `Not connected: ${connectionError.message}.` : "";
  if (!state) return;
  if (document.querySelector("main").hidden) initializeEditor(state);
  document.querySelector("main").hidden = false;
  $("teaching").hidden = !state.workspace;
  renderEditor(state);
  renderTrial(state);
  renderModel(state, trial);
  renderCaptureButton($("listen"), "Listen");
  renderCaptureButton($("film"), "Film one try");
  if (state.workspace) renderTakes(state.workspace);
  if (state.workspace && !connectionError) renderTraining(state.workspace);
};

$("token-form").onsubmit = createHandler(() => {
  setToken($("token").value.trim());
  return refreshState();
});
$("words-form").onsubmit = createHandler(() => (store.state.workspace ? saveWords() : startTrial("words")));
$("grammar-form").onsubmit = createHandler(() => startTrial("grammar"));
$("end-trial").onclick = createHandler(endTrial);
$("train").onclick = createHandler(startTraining);
$("revert").onclick = createHandler(() => sendEdit("POST", "api/model/previous"));
$("download").onclick = createHandler(async () => {
  await endTrial(); // the file holds the workspace's words, so the page must show those too
  const response = await sendRequest("GET", "api/model");
  createElement("a", { href: URL.createObjectURL(await response.blob()), download: "model.dinsift" }).click();
});
$("listen").onclick = createHandler(() => toggleCapture("listen", startListening));
$("film").onclick = createHandler(() => toggleCapture("film", startFilmedTry));
$("clear-results").onclick = clearResults;
$("dismiss").onclick = () => showMessage("");
$("file").onchange = createHandler(({ target }) => {
  const files = [...target.files].map((file) => ({ name: file.name, getFile: async () => file }));
  target.value = "";
  return transcribeFiles(files);
});

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
document.ondragover = (event) => {
  if (document.body.classList.toggle("dragging", hasFiles(event))) event.preventDefault();
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  document.ondragleave();
  if (hasFiles(event)) createHandler(async () => transcribeFiles(await readDroppedFiles(event.dataTransfer)))(event);
};

new ResizeObserver(measureFooter).observe(document.querySelector("footer"));
await refreshState();
