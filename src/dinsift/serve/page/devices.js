// Access to the microphone and the camera.

const WORKLET_SOURCE = `registerProcessor("capture", class extends AudioWorkletProcessor {
  process([[samples]]) { if (samples) this.port.postMessage(samples.slice()); return true; }
});`;

// The browser's audio processing is off: the models are trained on noise, and gain control would hide clipping.
const AUDIO_CONSTRAINTS = { channelCount: 1, echoCancellation: false, noiseSuppression: false, autoGainControl: false };

const ERROR_MESSAGES = {
  NotAllowedError: "the browser may not use the microphone; allow it beside the address",
  NotFoundError: "no microphone or camera was found",
  NotReadableError: "another program has the microphone or the camera",
};

export async function openDevices(useCamera, onSamples, onDisconnect) {
  if (!navigator.mediaDevices) throw new Error("browsers give the microphone only to localhost and to https pages");
  const stream = await navigator.mediaDevices.getUserMedia({ audio: AUDIO_CONSTRAINTS, video: useCamera && { width: 640, height: 480 } })
    .catch((error) => Promise.reject(new Error(ERROR_MESSAGES[error.name] ?? error.message)));
  stream.getTracks().forEach((track) => track.addEventListener("ended", onDisconnect));
  const context = new AudioContext();
  await context.audioWorklet.addModule(URL.createObjectURL(new Blob([WORKLET_SOURCE], { type: "text/javascript" })));
  const captureNode = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 });
  captureNode.port.onmessage = ({ data }) => onSamples(Int16Array.from(data, (sample) => 32767 * Math.max(-1, Math.min(1, sample))));
  context.createMediaStreamSource(stream).connect(captureNode);
  return {
    stream,
    sampleRate: context.sampleRate,
    close() {
      captureNode.port.onmessage = null;
      stream.getTracks().forEach((track) => track.stop());
      context.close();
    },
  };
}

export function encodeWav(blocks, sampleRate) {
  const byteCount = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const encodeUint32 = (...values) => new Uint32Array(values);
  const format = [new Uint16Array([1, 1]), encodeUint32(sampleRate, 2 * sampleRate), new Uint16Array([2, 16])];
  const header = ["RIFF", encodeUint32(36 + byteCount), "WAVEfmt ", encodeUint32(16), ...format, "data", encodeUint32(byteCount)];
  return new Blob([...header, ...blocks], { type: "audio/wav" });
}

// Returns a function that stops recording, and resolves to the video as a Blob.
export function startVideoRecorder(stream) {
  const recorder = new MediaRecorder(stream);
  const video = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  recorder.start();
  return () => (recorder.state === "inactive" || recorder.stop(), video);
}
