// Sends camera frames to the server, and shows the mouth region that it returns.

import { $ } from "./dom.js";

const MAX_WIDTH = 480;
const JPEG_QUALITY = 0.85;
const MIN_FRAME_INTERVAL_MS = 30;
const MAX_PENDING_FRAMES = 4; // a slow server causes dropped frames instead of latency

// `sendFrame` takes a JPEG in Base64, and returns whether it was sent.
export function startLipReading(stream, sendFrame) {
  const video = Object.assign(document.createElement("video"), { srcObject: stream, muted: true, playsInline: true });
  const canvas = document.createElement("canvas");
  let pendingCount = 0;
  let lastSendTime = 0;
  const onFrame = (now) => {
    video.requestVideoFrameCallback(onFrame);
    if (pendingCount >= MAX_PENDING_FRAMES || now - lastSendTime < MIN_FRAME_INTERVAL_MS) return;
    const scale = Math.min(MAX_WIDTH / video.videoWidth, 1);
    Object.assign(canvas, { width: scale * video.videoWidth, height: scale * video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    lastSendTime = now;
    pendingCount += sendFrame(canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",")[1]);
  };
  video.requestVideoFrameCallback(onFrame);
  video.play().catch(() => {});
  $("lips").hidden = false;
  return {
    showReply({ mouth, lips_set_aside: reason }) {
      pendingCount -= 1;
      drawMouth(mouth);
      $("lips-state").textContent = reason ? `The lips are set aside, as ${reason}.` : "The lips are read.";
    },
    close() {
      video.srcObject = null;
      $("lips").hidden = true;
    },
  };
}

function drawMouth(mouth) {
  const context = $("mouth").getContext("2d");
  const image = context.createImageData($("mouth").width, $("mouth").height);
  [...atob(mouth ?? "")].forEach((byte, index) => {
    image.data[index + Math.floor(index / 3)] = byte.charCodeAt(0);
    image.data[4 * Math.floor(index / 3) + 3] = 255;
  });
  context.putImageData(image, 0, 0);
}
