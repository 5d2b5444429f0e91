import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile

from dinsift import AudioError
from dinsift.audio.files import AudioFile, read_audio
from tests.filming import film
from tests.support import DIGITS, RATE, said

SOUND = np.tile(DIGITS[0].read(RATE), 4)


@pytest.mark.parametrize(
    "kind", ["wav", "flac", "ogg", "mp3", "aiff", "au", "w64", "rf64", "nist", "m4a", "webm"]
)
def test_a_file_that_is_cut_off_is_named(tmp_path, kind):
    path = tmp_path / f"take.{kind}"
    film(path, [], [], SOUND) if kind in ("m4a", "webm") else soundfile.write(path, SOUND, RATE, format=kind)
    assert len(read_audio(path, RATE)) == pytest.approx(len(SOUND), abs=1024)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(AudioError, match=rf"take\.{kind}: .*(cut off|damaged)"):
        read_audio(path, RATE)


@pytest.mark.parametrize("length", [0, 0x7FFFF000, 2**32 - 1])
def test_a_wav_whose_writer_never_filled_in_its_length_is_whole(digits, tmp_path, length):
    soundfile.write(path := tmp_path / "a.wav", DIGITS[0].read(RATE), RATE)
    content = path.read_bytes()
    path.write_bytes(
        content[:4] + struct.pack("<I", length) + content[8:40] + struct.pack("<I", length) + content[44:]
    )
    assert digits.transcribe(path).text == said(DIGITS[0])


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_that_are_not_finite_are_named(digits, tmp_path, value):
    soundfile.write(tmp_path / "a.wav", np.r_[SOUND, value], RATE, "FLOAT")
    with pytest.raises(AudioError, match=r"a\.wav: some samples are NaN, infinite"):
        digits.transcribe(tmp_path / "a.wav")


def plainly(file):
    """By the WAV specification: the rate, and the samples with their channels averaged."""
    content = file.read_bytes()
    order, at = ">" if content[:4] == b"RIFX" else "<", content.index(b"fmt ") + 8
    kind, channels, rate, _, block = struct.unpack_from(f"{order}HHIIH", content, at)
    kind = struct.unpack_from(f"{order}I", content, at + 24)[0] & 0xFF if kind == 0xFFFE else kind
    start, width = content.index(b"data") + 8, block // channels
    data = content[start:][: struct.unpack_from(f"{order}I", content, start - 4)[0]]
    cells = [data[at : at + width] for at in range(0, len(data) // block * block, width)]
    if kind == 3:
        values = np.frombuffer(b"".join(cells), f"{order}f{width}")
    elif kind == 7:
        codes = 255 - np.frombuffer(data, np.uint8).astype(int)
        values = np.where(codes & 128, -1, 1) * (((codes & 15) * 8 + 132 << (codes >> 4 & 7)) - 132) / 2**15
    else:
        whole = [
            int.from_bytes(cell, "big" if order == ">" else "little", signed=width > 1) for cell in cells
        ]
        values = np.array(whole, float) / 2 ** (8 * width - 1) - (width == 1)
    return rate, values.reshape(-1, channels).mean(axis=1)


def test_every_sample_wav_is_read_as_the_specification_says_or_refused_by_name(formats):
    files, refused = (
        [*(formats / "wav").glob("*.wav"), formats / "sphere/chan3.wav", formats / "sphere/chan3.2chan.wav"],
        [],
    )
    for file in sorted(files):
        try:
            with AudioFile(file) as opened:
                samples = np.concatenate(list(opened.blocks()))
        except AudioError as refusal:
            refused += [file.stem[-5:]] * (file.name in str(refusal))
            continue
        rate, expected = plainly(file)
        assert opened.sample_rate == rate
        np.testing.assert_allclose(samples, expected, atol=1e-6, err_msg=file.name)
    assert refused == ["36bit", "45bit", "53bit"]


def test_sphere_gives_the_samples_of_its_wav(formats):
    assert np.array_equal(*(read_audio(formats / f"sphere/chan3.{kind}", 11025) for kind in ("sph", "wav")))


def shortened(samples):
    """Shorten version 2 at its simplest: 16-bit mono, in blocks of first differences."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + format(value & (1 << bits) - 1, f"0{bits}b")[:bits]

    def long(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    differences, size = np.diff(samples.astype(int), prepend=0).tolist(), 256
    code = [long(value) for value in (5, 1, size, 0, 0, 0)]  # the type, channels, block size, and no extras
    for start in range(0, len(differences), size):
        code += [rice(1, 2), rice(9, 3)]  # first differences, and their width
        code += [
            rice(2 * each if each >= 0 else -2 * each - 1, 10) for each in differences[start : start + size]
        ]
    bits = "".join(code) + rice(4, 2)
    return (
        b"ajkg\x02" + np.packbits(np.array([*bits.ljust(-(-len(bits) // 32) * 32, "0")], np.uint8)).tobytes()
    )


def test_sphere_may_be_compressed_with_shorten(tmp_path):
    samples = (SOUND[: len(SOUND) // 256 * 256] * 32767).astype("<i2")
    fields = {
        "sample_count -i": len(samples),
        "sample_n_bytes -i": 2,
        "channel_count -i": 1,
        "sample_rate -i": RATE,
    }
    fields |= {"sample_byte_format -s2": "01", "sample_coding -s26": "pcm,embedded-shorten-v2.00"}
    header = (
        "NIST_1A\n   1024\n" + "".join(f"{name} {value}\n" for name, value in fields.items()) + "end_head\n"
    )
    content = header.encode().ljust(1024) + shortened(samples)
    (file := tmp_path / "a.wv1").write_bytes(content)
    assert np.array_equal(read_audio(file, RATE) * 32768, samples)
    file.write_bytes(content[: len(content) // 2])
    with pytest.raises(AudioError, match="cut off"):
        read_audio(file, RATE)


def test_a_wav_is_heard_past_a_stale_length_but_its_tags_are_not(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SOUND, RATE)
    content = path.read_bytes()
    path.write_bytes(content[:40] + struct.pack("<I", 16_000) + content[44:])
    assert len(read_audio(path, RATE)) == len(SOUND)
    for tail in (b"LIST" + struct.pack("<I", 400) + bytes(400), b"TAG" + bytes(125)):
        path.write_bytes(content + tail)
        assert len(read_audio(path, RATE)) == len(SOUND)


def test_a_failed_open_neither_leaks_nor_closes_a_descriptor(tmp_path):
    film(path := tmp_path / "a.m4a", [], [], SOUND)
    read_audio(path, RATE)
    before = sorted(Path("/dev/fd").iterdir())
    assert len(read_audio(path, RATE)) >= len(SOUND)
    assert sorted(Path("/dev/fd").iterdir()) == before
