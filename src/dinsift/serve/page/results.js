// The list of results, with one group per file or microphone session, newest first.

import { $, createElement, isolateText, measureFooter } from "./dom.js";

const WORD_LIST_INTENT = "words"; // the intent of every phrase of a plain list

// Returns a container, so that the groups of one drop stay in their order.
export function createBatch() {
  const batch = createElement("div", {});
  $("results").prepend(batch);
  $("clear-results").hidden = false;
  return batch;
}

export function appendGroup(batch, title) {
  const list = createElement("ol", {});
  const heading = createElement("h3", {}, isolateText(title));
  batch.append(createElement("div", { role: "group", ariaLabel: title }, heading, list));
  return list;
}

export function createUtteranceItem({ text, intent, values, rejection, words }, { showTime = false } = {}) {
  const createWord = ({ word, confidence }) => createElement(
    "span", { className: "word" }, isolateText(word), " ", createElement("small", {}, `${Math.round(100 * confidence)}%`));
  const bestGuess = text ? [" The best guess was: ", isolateText(text)] : [];
  const content = rejection ? [createElement("small", {}, `Rejected: ${rejection}.`, ...bestGuess)] : words.map(createWord);
  const slots = intent && intent !== WORD_LIST_INTENT ? [["intent", intent], ...Object.entries(values)] : [];
  return createElement(
    "li", {},
    ...(showTime && words.length ? [createElement("time", {}, `${words[0].start.toFixed(1)} s`)] : []),
    createElement("div", { dir: "auto" }, ...content),
    ...slots.map(([name, value]) => createElement("span", { className: "slot" }, `${name}: ${value}`)));
}

export const createNoteItem = (text, className = "hint") => createElement("li", { className }, text);

export function scrollToResult(element) {
  measureFooter();
  element.scrollIntoView({ block: "nearest" });
}

export function clearResults() {
  $("results").replaceChildren();
  $("clear-results").hidden = true;
  $("listen").focus();
}
