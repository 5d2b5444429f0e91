// The editor of the word list, the language and the grammar. Its draft survives a reload.

import { refreshState, sendRequest, store } from "./api.js";
import { $, createElement, showMessage } from "./dom.js";
import { endTrial } from "./trial.js";

const FIELDS = ["words", "language", "grammar"];

// The saved list that the draft was edited from: { phrases, language, revision }.
let base = null;
// The grammar field shows this until the user edits it.
let exampleGrammar = "";

export function initializeEditor({ language, languages }) {
  const names = new Intl.DisplayNames(["en"], { type: "language" });
  $("languages").replaceChildren(...languages.map((code) => createElement("option", { value: code }, names.of(code))));
  const draft = { words: "", language, grammar: "", exampleGrammar, base, ...JSON.parse(sessionStorage.draft ?? "{}") };
  exampleGrammar = draft.exampleGrammar;
  base = draft.base;
  $("grammar-details").open = Boolean(draft.isGrammarOpen);
  $("grammar-details").ontoggle = storeDraft;
  for (const id of FIELDS) Object.assign($(id), { value: draft[id], oninput: storeDraft });
}

export function renderEditor({ model, workspace }) {
  renderExampleGrammar(model);
  $("save").textContent = workspace ? "Save words" : "Try these words";
  if (workspace && workspace.revision !== base?.revision && !isDirty()) loadSavedList(workspace);
  $("unsaved").hidden = !workspace || !isDirty();
}

// Applies the draft's changes to the latest saved list, so that edits from other windows are kept.
export async function saveWords() {
  const text = $("words").value;
  const typedLanguage = $("language").value.trim();
  const { phrases: basePhrases, language: baseLanguage } = base ?? { phrases: [] };
  await endTrial();
  await refreshState();
  const { phrases, language, revision } = store.state.workspace;
  const added = phrases.filter((phrase) => !basePhrases.includes(phrase));
  const removed = basePhrases.filter((phrase) => !phrases.includes(phrase));
  const lines = [...text.split("\n").filter((line) => !removed.includes(line)), ...added];
  const query = { language: typedLanguage === baseLanguage ? language : typedLanguage, revision };
  const saved = await (await sendRequest("PUT", "api/words", { query, body: lines.join("\n") })).json();
  await refreshState();
  if ($("words").value === text) loadSavedList(saved);
  else if (!added.length && !removed.length) base = saved; // the user has typed on meanwhile
  storeDraft();
  const notes = [
    added.length ? ` Another window had added: ${added.join(", ")}.` : "",
    removed.length ? ` Another window had removed: ${removed.join(", ")}.` : "",
  ];
  showMessage(`Saved.${notes.join("")}`);
}

function renderExampleGrammar({ examples, words }) {
  if ($("grammar").value !== exampleGrammar || document.activeElement === $("grammar")) return;
  const sentences = [examples, words, ["on", "off"]].find((list) => list.length).slice(0, 2);
  const choice = sentences.map((sentence) => JSON.stringify(sentence)).join(" | ");
  exampleGrammar = `#JSGF V1.0;\ngrammar orders;\npublic <order> = (${choice}) {choice};\n`;
  $("grammar").value = exampleGrammar;
}

function isDirty() {
  if (!base) return $("words").value !== "";
  return $("words").value !== base.phrases.join("\n") || $("language").value !== base.language;
}

function loadSavedList({ phrases, language, revision }) {
  base = { phrases, language, revision };
  $("words").value = phrases.join("\n");
  $("language").value = language;
  storeDraft();
}

function storeDraft() {
  const values = Object.fromEntries(FIELDS.map((id) => [id, $(id).value]));
  sessionStorage.draft = JSON.stringify({ ...values, base, exampleGrammar, isGrammarOpen: $("grammar-details").open });
  $("unsaved").hidden = !store.state.workspace || !isDirty();
}
