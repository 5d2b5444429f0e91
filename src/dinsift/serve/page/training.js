// Shows which takes are missing, and the progress and outcome of training.

import { refreshState, sendRequest } from "./api.js";
import { $, joinTexts, showError, showMessage } from "./dom.js";
import { RECOMMENDED_TAKE_COUNT } from "./takes.js";
import { endTrial } from "./trial.js";

let wasRunning = false;

export async function startTraining() {
  await endTrial();
  await sendRequest("POST", "api/training", { query: { effort: $("effort").value } });
  const refreshed = refreshState(); // no older state is rendered after this call
  wasRunning = true;
  showMessage("Training.");
  await refreshed;
}

export function renderTraining({ phrases, taughtPhrases, takes, training, isStale, canDownload, usesWordList, problem }) {
  const countTakes = (phrase) => takes.filter((take) => take.text === phrase).length;
  const hints = [
    [
      `Without takes, these ${usesWordList ? "stay typed" : "are not taught"}: `,
      phrases.filter((phrase) => !countTakes(phrase) && !taughtPhrases.includes(phrase)),
    ],
    [
      `Fewer than ${RECOMMENDED_TAKE_COUNT} takes: `,
      phrases.filter((phrase) => countTakes(phrase) && countTakes(phrase) < RECOMMENDED_TAKE_COUNT),
    ],
  ].flatMap(([prefix, texts]) => (texts.length ? [prefix, ...joinTexts(texts), ". "] : []));
  if (isStale && takes.length && !training.running) hints.push("The takes have changed since the last training.");
  $("training-hints").replaceChildren(...hints);
  $("train").ariaDisabled = training.running || !takes.length;
  $("download").hidden = !canDownload;
  $("progress").hidden = !training.running;
  if (training.steps) $("progress").value = training.done / training.steps;
  else $("progress").removeAttribute("value");
  $("stage").textContent = training.running ? `${training.stage}…` : training.warnings.join(" · ");
  const failure = training.error && !training.running ? `Training failed: ${training.error}.` : "";
  $("training-error").textContent = failure;
  if (wasRunning && !training.running) {
    if (failure) showError(failure);
    else if (problem) showError(`The model is trained. ${problem}`);
    else showMessage("The model is ready. Try it.");
  }
  wasRunning = training.running;
}
