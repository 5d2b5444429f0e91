import array

import numpy as np
import pytest

from dinsift import AudioError
from dinsift.audio.files import encode_audio
from tests.support import DIGITS, RATE, hiss, in_a_row, pcm, said

SOUND, TEXT = in_a_row(0.5, DIGITS[0], 0.5), said(DIGITS[0])


def streamed(recognizer, sound, size):
    stream = recognizer.stream(RATE)
    heard = [
        each for start in range(0, len(sound), size) for each in stream.accept(sound[start : start + size])
    ]
    return " ".join(each.text for each in heard + stream.finish() if each.accepted)


@pytest.mark.parametrize("holder", [bytes, bytearray, memoryview, lambda data: array.array("h", data)])
def test_bytes_are_16_bit_samples(digits, holder):
    result = digits.transcribe(holder(pcm(SOUND)), RATE)
    assert (result.text, result.duration) == (TEXT, len(SOUND) / RATE)
    assert streamed(digits, holder(pcm(SOUND)), 4001) == TEXT


def test_the_bytes_of_a_file_are_never_taken_for_samples(digits):
    for kind in ("wav", "flac"):
        assert digits.transcribe(encode_audio(SOUND, RATE, kind), 8000).text == TEXT
    assert streamed(digits, encode_audio(SOUND, RATE, "wav"), 4000) == TEXT
    for content in (encode_audio(SOUND, RATE, "flac"), encode_audio(SOUND, 8000, "wav")):
        with pytest.raises(AudioError, match="these bytes start a file"):
            streamed(digits, content, 4000)


@pytest.mark.parametrize("size", [16, 160, 10**6])
def test_channels_of_opposite_polarity_do_not_cancel_in_blocks_of_any_size(digits, size):
    own_noise = hiss(2 * len(SOUND) / RATE).reshape(-1, 2)
    assert streamed(digits, np.column_stack([SOUND, 0.1 - SOUND]) + own_noise, size) == TEXT
