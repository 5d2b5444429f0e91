// Shows the model in use, example sentences, and the equivalent Python code.

import { $, createChangeDetector, joinTexts } from "./dom.js";

const hasChanged = createChangeDetector();

export function renderModel({ model: serverModel, wake, workspace }, trial) {
  const model = trial?.model ?? serverModel;
  const { isLoading, problem, canRevert, usesWordList = true } = workspace ?? {};
  if (!hasChanged(model.revision, wake, Boolean(trial), isLoading, problem, canRevert, usesWordList)) return;
  const sentences = model.examples.length ? model.examples : model.words;
  const prompt = model.examples.length ? "Say, for example: " : "Say any of these, in any order: ";
  const origin = trial ? ", on trial in this window" : usesWordList ? "" : ", with the server's own words, not the list's";
  const summary = [
    `In use: ${model.system}${model.hasTaughtWords ? " and your takes" : ""}${origin}. `,
    ...(wake ? ["Start with ", ...joinTexts([wake]), ". "] : []),
    ...(sentences.length ? [prompt, ...joinTexts(sentences)] : ["Type some words first."]),
  ];
  const loadingNote = "Getting your words ready. The first time, that downloads 290 MB…";
  $("model-summary").replaceChildren(...(isLoading ? [loadingNote] : summary));
  $("problem").textContent = isLoading ? "" : problem ?? "";
  $("revert").hidden = !canRevert;
  $("film").hidden = !model.readsLips;
  $("read-lips-label").hidden = !model.readsLips;
  $("code").textContent = isLoading ? "" : model.code;
}
