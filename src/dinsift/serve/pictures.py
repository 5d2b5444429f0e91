"""A client's camera sends JPEG pictures, and gets back the mouths that were seen in them."""

import base64
import binascii
from contextlib import suppress

import av
import numpy as np

from dinsift.errors import AudioError
from dinsift.video.pictures import Image

_MAX_SIDE = 1920


def decode_jpeg(text: str) -> Image:
    """Return the RGB picture of `text`, a JPEG in Base64."""
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options, decoder.thread_count = {"max_pixels": str(_MAX_SIDE**2)}, 1
    with suppress(binascii.Error, ValueError, av.FFmpegError):
        for frame in decoder.decode(av.Packet(base64.b64decode(text, validate=True))):
            if max(frame.width, frame.height) <= _MAX_SIDE:
                return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
    raise AudioError(f"a picture must be a JPEG in Base64, of at most {_MAX_SIDE} by {_MAX_SIDE} pixels")


def encode_mouth(mouth: Image | None) -> str | None:
    """Return the rows of `mouth` as RGB bytes, in Base64."""
    return None if mouth is None else base64.b64encode(mouth.tobytes()).decode()
