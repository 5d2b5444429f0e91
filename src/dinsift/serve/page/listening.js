// Streams the microphone to the server, and shows the results.

import { fetchState, getAbortSignal, openSocket, store, TIMEOUT_MESSAGE } from "./api.js";
import { startLipReading } from "./camera.js";
import { $, createChangeDetector, showError, showMessage } from "./dom.js";
import { transcribeFiles } from "./files.js";
import { interruptCapture, openMicrophone, startRecording } from "./microphone.js";
import { appendGroup, createBatch, createUtteranceItem, scrollToResult } from "./results.js";

const FRAME_SECONDS = 0.1;
const REPLY_TIMEOUT_MS = 4000; // the server replies to every frame
const STATUS_INTERVAL_MS = 250;

// Returns the function that stops listening, for toggleCapture().
export async function startListening() {
  const useCamera = !$("read-lips-label").hidden && $("read-lips").checked;
  let socket;
  let pendingBlocks = [];
  let sampleCount = 0;
  const devices = await openMicrophone(useCamera, (block) => {
    if (socket?.readyState !== WebSocket.OPEN) return;
    sampleCount += block.length;
    if (pendingBlocks.push(block) * block.length < FRAME_SECONDS * devices.sampleRate) return;
    socket.send(new Blob(pendingBlocks));
    pendingBlocks = [];
  });
  const { grammar = null, language = "" } = store.trial ?? {};
  socket = openSocket({ language });
  socket.onopen = () => socket.send(JSON.stringify({ config: { sample_rate: devices.sampleRate, details: true, grammar } }));
  const lipReader = useCamera ? startLipReading(devices.stream, (jpeg) => {
    const isReady = sampleCount > 0 && socket.readyState === WebSocket.OPEN;
    if (isReady) socket.send(JSON.stringify({ picture: { jpeg, time: sampleCount / devices.sampleRate } }));
    return isReady;
  }) : null;
  const watchdog = startWatchdog();
  const showUtterance = createUtteranceRenderer();
  let serverError;
  socket.onmessage = ({ data }) => {
    const reply = JSON.parse(data);
    serverError = reply.error;
    if (serverError) return;
    watchdog.recordReply();
    if ("mouth" in reply) return lipReader.showReply(reply);
    $("partial").textContent = reply.partial ?? "";
    reply.utterances?.forEach(showUtterance);
  };
  // Browsers hide the reason for a refused handshake, so an HTTP request asks for it.
  socket.onclose = async () => {
    watchdog.stop();
    const reason = serverError ?? await fetchState().then(() => "the connection was lost", (error) => error.message);
    if (socket.onclose) interruptCapture(reason);
  };
  return async (errorMessage) => {
    watchdog.stop();
    lipReader?.close();
    devices.close();
    socket.onclose = null;
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ eof: 1 }));
    else socket.close();
    $("partial").textContent = "";
    if (errorMessage) showError(`Not listening: ${errorMessage}.`);
    else showMessage("");
  };
}

// Shows "Listening." only while replies arrive, and ends the stream if the server has stopped answering altogether.
function startWatchdog() {
  const hasChanged = createChangeDetector();
  const signal = getAbortSignal();
  let lastReplyTime = performance.now();
  let hasReply = false;
  const showStatus = () => {
    if (signal.aborted) return interruptCapture(TIMEOUT_MESSAGE);
    const isWaitingForModel = store.state.workspace?.isLoading && !store.connectionError;
    const isLate = !isWaitingForModel && performance.now() - lastReplyTime > REPLY_TIMEOUT_MS;
    if (isWaitingForModel) lastReplyTime = performance.now();
    if (!hasChanged(isWaitingForModel, isLate, hasReply)) return;
    if (isWaitingForModel) showMessage("Waiting for the new model. It will hear what you say now.");
    else if (isLate) showError(`No results: ${TIMEOUT_MESSAGE}. Still waiting…`);
    else showMessage(hasReply ? "Listening." : "Connecting…");
  };
  const timer = setInterval(showStatus, STATUS_INTERVAL_MS);
  showStatus();
  return {
    recordReply() {
      lastReplyTime = performance.now();
      hasReply = true;
    },
    stop: () => clearInterval(timer),
  };
}

function createUtteranceRenderer() {
  let list;
  return (utterance) => {
    if (!list || $("results").querySelector("ol") !== list) list = appendGroup(createBatch(), "Microphone");
    list.prepend(createUtteranceItem(utterance));
    if (!document.activeElement.matches("textarea")) scrollToResult(list.firstChild);
  };
}

export async function startFilmedTry() {
  const stopRecording = await startRecording(true);
  showMessage("Filming.");
  return async () => {
    const video = await stopRecording();
    await transcribeFiles([{ name: "Camera", getFile: async () => video }]);
  };
}
