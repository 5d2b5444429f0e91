import asyncio

from dinsift.serve.pcm import PcmFormat, PcmStream
from dinsift.serve.service import Service
from dinsift.serve.settings import ServerSettings
from tests.support import DIGITS, RATE, in_a_row, said


def test_a_crowd_is_decoded_in_fewer_pieces_and_loses_no_sound(digits):
    sound = (in_a_row(0.5, DIGITS[0], 3, DIGITS[1]) * 32767).astype("<i2").tobytes()
    frames = [sound[start : start + 3200] for start in range(0, len(sound), 3200)]

    async def talk(service):
        listening, heard = PcmStream(service, "vosk", PcmFormat(RATE), digits.stream), []
        for frame in frames:
            heard += await listening.accept(frame)
        return [each.text for each in heard + await listening.finish()], listening.duration

    async def pieces_for_each(clients):
        service = Service(digits, ServerSettings())
        found = await asyncio.gather(*(talk(service) for _ in range(clients)))
        assert found == [([said(DIGITS[0]), said(DIGITS[1])], len(sound) / 2 / RATE)] * clients
        return service.registry.get_sample_value("dinsift_work_seconds_count", {"kind": "live"}) / clients

    assert asyncio.run(pieces_for_each(1)) == len(frames) + 1
    assert asyncio.run(pieces_for_each(8)) < len(frames) / 2
