"""Many real-time streams into one server, against the same streams into a server that only answers."""

import asyncio
import json
import subprocess
import sys
import time

import numpy as np
import websockets

from benchmarks.report import data_folder, print_header, print_row
from benchmarks.streams import RATE, in_a_row
from dinsift.audio.mixing import read_noises
from dinsift.data.corpus.manifest import read_manifest
from dinsift.units import Floats

STREAMS, TYPED_STREAMS, SECONDS = 100, (30, 60, 90), 25
COMMAND_SECONDS = 10
ECHO = """
import asyncio, sys, websockets
async def answer(socket):
    async for message in socket:
        if isinstance(message, bytes):
            await socket.send('{"partial": ""}')
async def main():
    async with websockets.serve(answer, "127.0.0.1", 0, compression=None) as server:
        print(f"Listening on http://127.0.0.1:{server.sockets[0].getsockname()[1]}", file=sys.stderr, flush=True)
        await server.serve_forever()
asyncio.run(main())
"""


async def talk(address: str, sound: bytes, frame_seconds: float, starts: float) -> list[tuple[float, bool]]:
    """Each reply's delay from when its frame was due to be sent, so that falling behind counts; and if it is final."""
    size, replies = 2 * round(frame_seconds * RATE), []
    async with websockets.connect(address, compression=None, proxy=None) as socket:
        await socket.send(json.dumps({"config": {"sample_rate": RATE}}))
        for number, start in enumerate(range(0, len(sound), size)):
            due = starts + number * frame_seconds
            await asyncio.sleep(due - time.monotonic())
            await socket.send(sound[start : start + size])
            is_final = bool(json.loads(await socket.recv()).get("text"))
            replies.append((time.monotonic() - due, is_final))
    return replies


async def crowd(address: str, sound: Floats, streams: int, frame_seconds: float) -> tuple[Floats, Floats]:
    """Return the delays of all replies and of the final results, in ms."""
    rng, now, length = np.random.default_rng(0), time.monotonic(), 2 * SECONDS * RATE
    pcm = (sound.clip(-1, 1) * 32767).astype("<i2").tobytes()
    places = 2 * rng.integers((len(pcm) - length) // 2, size=streams)
    talks = [talk(address, pcm[at : at + length], frame_seconds, now + 1 + rng.random()) for at in places]
    delays, are_final = np.concatenate(await asyncio.gather(*talks)).T
    return 1000 * delays, 1000 * delays[are_final > 0]


def measure(arguments: list[str], sound: Floats, streams: int, frame_seconds: float) -> list[object]:
    found = []
    for command in (["-c", ECHO], ["-m", "dinsift", "serve", "--port", "0", *arguments]):
        with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True) as server:
            try:
                address = server.stderr.readline().split()[-1].replace("http", "ws")
                found.append(asyncio.run(crowd(address, sound, streams, frame_seconds)))
            finally:
                server.terminate()
    (idle, _), (delays, finals) = found
    ratio = np.percentile(delays, 95) / np.percentile(idle, 95)
    return [streams, frame_seconds, len(finals), *np.percentile(finals, [50, 95]).round(), f"{ratio:.1f}"]


def main() -> None:
    data, rng = data_folder(__doc__), np.random.default_rng(0)
    (noise,) = read_noises(data / "noise/test-b/street.flac")
    digits = in_a_row(read_manifest(data / "digits-test.tsv"), noise, 10, rng)[0]
    takes = read_manifest(data / "commands-test.tsv")[::20]
    commands = in_a_row(takes, noise, 10, rng, gaps=(COMMAND_SECONDS - 2, COMMAND_SECONDS))[0]
    print_header(
        "Words",
        "streams",
        "frame, s",
        "finals",
        "median, ms",
        "95th percentile",
        "all replies' over an idle server's",
    )
    for frame_seconds in (0.25, 0.1, 0.02):
        print_row("digits", *measure([], digits, STREAMS, frame_seconds))
    for streams in TYPED_STREAMS:
        words = ",".join(sorted({each.words[0] for each in takes}))
        print_row("typed", *measure(["--words", words], commands, streams, 0.1))


if __name__ == "__main__":
    main()
