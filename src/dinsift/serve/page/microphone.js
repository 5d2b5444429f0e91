// Gives one button at a time exclusive use of the microphone.

import { store } from "./api.js";
import { encodeWav, openDevices, startVideoRecorder } from "./devices.js";
import { $, createHandler } from "./dom.js";

const MAX_RECORDING_MS = 30_000;
const MARGIN_MS = 250;
const MIN_LEVEL_DB = -60;
const LEVEL_DECAY_DB = 0.15;

// { buttonId, stop }. Both are absent while the devices open, and `stop` is absent while the capture ends.
export let activeCapture = null;

// `start` opens the microphone, and returns the function that ends the capture. That takes an optional error message.
export async function toggleCapture(buttonId, start) {
  if (activeCapture) return activeCapture.buttonId === buttonId && activeCapture.stop?.();
  activeCapture = {};
  try {
    const finish = await start();
    const timer = buttonId !== "listen" && setTimeout(() => interruptCapture(), MAX_RECORDING_MS);
    const stop = async (errorMessage) => {
      clearTimeout(timer);
      activeCapture.stop = null;
      await finish(errorMessage).finally(releaseMicrophone);
    };
    const { openingError } = activeCapture;
    activeCapture = { buttonId, stop };
    store.render();
    if (openingError) await stop(openingError);
  } catch (error) {
    releaseMicrophone();
    throw error;
  }
}

function releaseMicrophone() {
  activeCapture = null;
  $("level").value = MIN_LEVEL_DB;
  $("preview").hidden = true;
  store.render();
}

export function interruptCapture(errorMessage) {
  if (activeCapture && !activeCapture.buttonId) activeCapture.openingError = errorMessage;
  return createHandler(async () => activeCapture?.stop?.(errorMessage))();
}

export const stopListening = async () => activeCapture?.buttonId === "listen" && activeCapture.stop?.();

export function renderCaptureButton(button, label, description = "") {
  const isActive = activeCapture?.buttonId === button.id;
  button.textContent = isActive ? "Stop" : label;
  button.ariaLabel = `${button.textContent} ${description}`.trim();
  button.classList.toggle("active", isActive);
  button.ariaDisabled = Boolean(activeCapture) && !isActive;
  return button;
}

export async function openMicrophone(useCamera, onSamples) {
  const devices = await openDevices(useCamera, (block) => {
    const peak = block.reduce((maximum, sample) => Math.max(maximum, Math.abs(sample)), 1) / 32767;
    $("level").value = Math.max(20 * Math.log10(peak), $("level").value - LEVEL_DECAY_DB);
    onSamples(block);
  }, () => interruptCapture("the microphone or the camera was disconnected"));
  if (useCamera) Object.assign($("preview"), { srcObject: devices.stream, hidden: false }).play().catch(() => {});
  return devices;
}

// Returns a function that stops recording, and resolves to the recording as a Blob.
export async function startRecording(useCamera) {
  const blocks = [];
  const recordMargin = () => new Promise((resolve) => setTimeout(resolve, MARGIN_MS));
  const devices = await openMicrophone(useCamera, (block) => blocks.push(block));
  const stopVideoRecorder = useCamera && startVideoRecorder(devices.stream);
  await recordMargin();
  return async () => {
    await recordMargin();
    const recording = stopVideoRecorder ? await stopVideoRecorder() : encodeWav(blocks, devices.sampleRate);
    devices.close();
    return recording;
  };
}
