// The HTTP and WebSocket client, and the polled copy of the server's state.

const BUSY_POLL_MS = 400;
const IDLE_POLL_MS = 2000;
const POLL_TIMEOUT_MS = 5000;
// Other requests may take minutes, so they have no timeout. They are aborted after this many polls time out in a row.
const MAX_POLL_TIMEOUTS = 3;
export const TIMEOUT_MESSAGE = "the server does not answer";

// URLSearchParams would decode a + in the token as a space.
const urlToken = new URLSearchParams(location.search.replaceAll("+", "%2B")).get("token");
if (urlToken) {
  setToken(urlToken);
  history.replaceState(null, "", location.pathname);
}

export const store = { state: null, trial: null, connectionError: null, render: () => {} };
let abortController = new AbortController();
let pollTimer;
let latestPoll;
let pollCount = 0;
let timeoutCount = 0;

export function setToken(token) {
  sessionStorage.token = token;
}

// A server's token is ASCII, and fetch() throws on most other characters in a header.
const findInvalidTokenCharacter = () => sessionStorage.token?.match(/[^\x20-\x7e]/u)?.[0];
const getValidToken = () => (findInvalidTokenCharacter() ? "" : sessionStorage.token ?? "");

export function describeTokenError() {
  const character = findInvalidTokenCharacter();
  if (character) return `That token contains ${character}, but a token has only ASCII characters. Type it again.`;
  return sessionStorage.token ? "That token is wrong." : "";
}

// The signal aborts when the server has stopped answering.
export const getAbortSignal = () => abortController.signal;

export async function sendRequest(method, path, { query = {}, body, signal = getAbortSignal() } = {}) {
  const headers = getValidToken() ? { Authorization: `Bearer ${getValidToken()}` } : {};
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, { method, body, headers, signal }).catch(() => {
    throw new Error(signal.aborted ? TIMEOUT_MESSAGE : "the server cannot be reached");
  });
  if (response.ok) return response;
  const message = await response.json().then(({ error }) => error.message, () => `the server answered ${response.status}`);
  throw Object.assign(new Error(message), { status: response.status });
}

export const fetchJson = async (...parameters) => (await sendRequest(...parameters)).json();

export const sendEdit = (method, path, query, body) => sendRequest(method, path, { query, body }).finally(refreshState);

export async function fetchState(signal = AbortSignal.timeout(POLL_TIMEOUT_MS)) {
  const cachedModel = store.state?.model;
  const state = await fetchJson("GET", "api/state", { query: { model_revision: cachedModel?.revision ?? "" }, signal });
  return { ...state, model: state.model ?? cachedModel };
}

export function openSocket(query) {
  const url = new URL(`api/stream?${new URLSearchParams({ ...query, token: getValidToken() })}`, location.href);
  return new WebSocket(url.href.replace(/^http/, "ws"));
}

// Resolves once a state that is no older than this call has been rendered.
export function refreshState() {
  latestPoll = pollState(++pollCount);
  return latestPoll;
}

async function pollState(pollIndex) {
  clearTimeout(pollTimer);
  const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
  const update = await fetchState(signal).then(
    (state) => ({ state, connectionError: null }),
    (connectionError) => ({ connectionError }),
  );
  timeoutCount = update.connectionError && signal.aborted ? timeoutCount + 1 : 0;
  if (timeoutCount >= MAX_POLL_TIMEOUTS) {
    abortController.abort();
    abortController = new AbortController();
  }
  if (pollIndex < pollCount) return latestPoll;
  const workspace = Object.assign(store, update).state?.workspace;
  const isBusy = workspace?.training.running || workspace?.isLoading || timeoutCount;
  pollTimer = setTimeout(refreshState, isBusy ? BUSY_POLL_MS : IDLE_POLL_MS);
  store.render();
}
