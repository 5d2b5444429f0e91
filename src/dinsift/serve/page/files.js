// Transcribes chosen or dropped files. Each is a { name, getFile } object.

import { fetchJson, store } from "./api.js";
import { showError, showMessage } from "./dom.js";
import { appendGroup, createBatch, createNoteItem, createUtteranceItem, scrollToResult } from "./results.js";

const BYTES_PER_MEGABYTE = 1e6;

// Call this synchronously in the drop event, because the browser empties `dataTransfer` afterwards.
export async function readDroppedFiles(dataTransfer) {
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  const lists = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    if (entry?.isDirectory) return listFiles(entry);
    const file = item.getAsFile();
    return [{ name: file.name, getFile: async () => file }];
  });
  return (await Promise.all(lists)).flat();
}

// Lists a FileSystemEntry recursively, in natural order and without hidden files.
async function listFiles(entry) {
  if (entry.isFile) {
    return [{ name: entry.fullPath.slice(1), getFile: () => new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  }
  const reader = entry.createReader();
  const children = [];
  for (;;) {
    const page = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!page.length) break;
    children.push(...page.filter(({ name }) => !name.startsWith(".")));
  }
  children.sort((first, second) => first.name.localeCompare(second.name, "en", { numeric: true }));
  return (await Promise.all(children.map(listFiles))).flat();
}

export async function transcribeFiles(files) {
  if (!files.length) return showError("There are no files in that directory.");
  const { grammar = "", language = "" } = store.trial ?? {};
  const batch = createBatch();
  let failureCount = 0;
  for (const [index, { name, getFile }] of files.entries()) {
    if (!batch.isConnected) break; // the results were cleared
    showMessage(files.length > 1 ? `Recognising ${index + 1} of ${files.length}…` : "Recognising…");
    const items = await transcribeFile(getFile, grammar, language).catch((error) => {
      failureCount += 1;
      return [createNoteItem(`Not recognised: ${error.message}.`, "error")];
    });
    appendGroup(batch, name).append(...items);
    scrollToResult(batch.lastChild);
  }
  if (!failureCount) showMessage("");
  else showError(files.length > 1 ? `${failureCount} of ${files.length} files failed.` : batch.querySelector("li").textContent);
  scrollToResult(batch);
}

async function transcribeFile(getFile, grammar, language) {
  // For an oversized or unreadable body, fetch() reports only a network error.
  const file = await getFile();
  const { maxUploadBytes } = store.state;
  if (file.size > maxUploadBytes) {
    throw new Error(`the file exceeds this server's limit of ${maxUploadBytes / BYTES_PER_MEGABYTE} MB; split or compress it`);
  }
  const content = await file.arrayBuffer().catch(() => {
    throw new Error("the browser cannot read this file");
  });
  const body = new FormData();
  body.append("file", new Blob([content]), file.name ?? "recording");
  body.append("grammar", grammar);
  const { utterances, notes } = await fetchJson("POST", "api/utterances", { query: { language }, body });
  return [
    ...utterances.map((utterance) => createUtteranceItem(utterance, { showTime: true })),
    ...[...notes, ...(utterances.length ? [] : ["Nothing was heard."])].map((note) => createNoteItem(note)),
  ];
}
