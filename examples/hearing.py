"""The examples listen to the microphone, which needs the mic extra, or to a recording that is named first."""

import sys
from collections.abc import Iterator

import dinsift


def utterances(recognizer: dinsift.Recognizer, wake: str | None = None) -> Iterator[dinsift.Utterance]:
    """Yield the accepted ones."""
    heard = (
        recognizer.transcribe(sys.argv[1], wake=wake).utterances if sys.argv[1:] else _live(recognizer, wake)
    )
    return (each for each in heard if each.accepted)


def _live(recognizer: dinsift.Recognizer, wake: str | None) -> Iterator[dinsift.Utterance]:
    import sounddevice

    device = sounddevice.query_devices(kind="input")
    rate, channels = round(device["default_samplerate"]), min(device["max_input_channels"], 2)
    stream = recognizer.stream(rate, wake=wake)
    with sounddevice.InputStream(
        rate, channels=channels, latency=1
    ) as microphone:  # it buffers while we decode
        while True:
            yield from stream.accept(microphone.read(rate // 10)[0])
