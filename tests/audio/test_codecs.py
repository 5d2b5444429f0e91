"""Every container and codec that ffmpeg writes speech in: as a file, through a pipe, and as two files joined."""

import os
import shutil
import subprocess
import threading
from contextlib import suppress

import numpy as np
import pytest
import soundfile

import dinsift
from dinsift import AudioError, RawAudio
from dinsift.audio.files import read_audio
from tests.support import DIGITS, RATE, in_a_row, pcm, run, said

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="install ffmpeg to test every codec")

FIRST, SECOND = DIGITS[0], DIGITS[2]
PCM = "pcm_s16le pcm_s24le pcm_s32le pcm_f32le pcm_f64le pcm_u8 pcm_mulaw pcm_alaw"
CODECS = {
    "wav": f"{PCM} adpcm_ms adpcm_ima_wav adpcm_yamaha libgsm_ms g722 g726 libmp3lame",
    "w64": "pcm_s16le pcm_f32le",
    "aiff": "pcm_s16be pcm_s16le pcm_s24be pcm_mulaw adpcm_ima_qt",
    "au": "pcm_s16be pcm_mulaw pcm_alaw pcm_f32be",
    "caf": "pcm_s16be alac pcm_mulaw",
    "voc": "pcm_s16le",
    "sox": "pcm_s32le",
    "ircam": "pcm_s16le",
    "flac": "flac",
    "wv": "wavpack",
    "tta": "tta",
    "mp3": "libmp3lame",
    "mp2": "mp2",
    "adts": "aac",
    "latm": "aac",
    "ac3": "ac3",
    "eac3": "eac3",
    "ogg": "libvorbis libopus libspeex flac",
    "ipod": "aac alac",
    "mp4": "aac libmp3lame libopus ac3",
    "mov": "aac pcm_s16le",
    "3gp": "aac",
    "matroska": "libopus libvorbis flac aac libmp3lame pcm_s16le",
    "webm": "libopus libvorbis",
    "asf": "wmav1 wmav2",
    "avi": "pcm_s16le libmp3lame",
    "flv": "aac libspeex nellymoser",
    "mpegts": "mp2 aac libopus",
    "mpeg": "mp2",
    "nut": "pcm_s16le",
}
KINDS = [(container, codec) for container, codecs in CODECS.items() for codec in codecs.split()]
RATES = {"libgsm_ms": 8000, "g726": 8000, "ac3": 32_000, "eac3": 32_000}
SOUND = in_a_row(0.5, FIRST, 1)


def ffmpeg(sound, *options, out="pipe:"):
    source = ["-f", "s16le", "-ar", RATE, "-i", "pipe:"]
    command = ["ffmpeg", "-v", "error", "-y", *source, *options, out]
    return subprocess.run([*map(str, command)], input=pcm(sound), capture_output=True, check=True).stdout


def encoded(take, container, codec, file=None):
    """Without a `file`, ffmpeg cannot go back to fill in any length."""
    options = ["-c:a", codec, "-ar", RATES.get(codec, RATE), "-f", container]
    options += ["-q:a", 2] * (codec == "libmp3lame")
    options += ["-frag_duration", 500_000] * (not file and container in ("ipod", "mp4", "mov", "3gp"))
    content = ffmpeg(in_a_row(0.5, take, 1), *options, out=file or "pipe:")
    return file.read_bytes() if file else content


def on_a_pipe(folder, content):
    def write():
        with suppress(BrokenPipeError):
            pipe.write_bytes(content)

    (pipe := folder / "pipe").unlink(missing_ok=True)
    os.mkfifo(pipe)
    threading.Thread(target=write, daemon=True).start()
    return pipe


@pytest.mark.parametrize("seekable", [True, False], ids=["to a file", "to a pipe"])
@pytest.mark.parametrize(("container", "codec"), KINDS)
def test_all_the_words_are_heard(digits, tmp_path, container, codec, seekable):
    if not seekable and (container, codec) == ("caf", "alac"):
        pytest.skip("ffmpeg cannot write this to a pipe")
    file = tmp_path / "sound"
    first, second = (encoded(take, container, codec, file if seekable else None) for take in (FIRST, SECOND))
    for content, text in ((first, said(FIRST)), (first + second, f"{said(FIRST)} {said(SECOND)}")):
        file.write_bytes(content)
        for source in (file, on_a_pipe(tmp_path, content)):
            result = digits.transcribe(source)
            assert (result.text, result.notes) == (text, ()), source.name


@pytest.mark.parametrize("container", ["wav", "mp3", "flac", "ogg", "adts"])
@pytest.mark.parametrize("seekable", [True, False])
def test_joined_files_may_differ_in_rate_and_channels(digits, tmp_path, container, seekable):
    content, file = b"", tmp_path / "sound"
    for take, rate, channels in ((FIRST, 44_100, 2), (SECOND, 16_000, 1), (FIRST, 48_000, 1)):
        options = ["-ar", rate, "-ac", channels, "-f", container]
        content += (
            ffmpeg(in_a_row(0.5, take, 1), *options, out=file if seekable else "pipe:") or file.read_bytes()
        )
    file.write_bytes(content)
    for source in (file, on_a_pipe(tmp_path, content), content)[: 2 if container == "adts" else 3]:
        assert digits.transcribe(source).text == " ".join(map(said, (FIRST, SECOND, FIRST)))


def test_the_default_track_is_heard_and_the_other_is_named(digits, tmp_path):
    soundfile.write(tmp_path / "other.wav", in_a_row(0.5, SECOND, 1), RATE)
    tracks = [
        "-i",
        tmp_path / "other.wav",
        "-map",
        1,
        "-map",
        0,
        "-disposition:a:0",
        0,
        "-disposition:a:1",
        "default",
    ]
    for name in ("a.mkv", "a.mp4"):
        ffmpeg(SOUND, *tracks, out=tmp_path / name)
        result = digits.transcribe(tmp_path / name)
        assert (result.text, result.notes) == (
            said(FIRST),
            ("it has 2 audio tracks; the default one was heard",),
        )


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.webm"])
def test_a_video_that_is_cut_off_has_a_note(digits, tmp_path, name):
    picture = ["-f", "lavfi", "-i", "testsrc=s=64x48:d=9", "-movflags", "+faststart"]
    ffmpeg(np.tile(SOUND, 2), *picture, out=(file := tmp_path / name))
    assert digits.transcribe(file).notes == ()
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert any("cut off" in note for note in digits.transcribe(file).notes)


def test_a_segment_of_an_mp3_is_that_part_of_the_whole(tmp_path):
    ffmpeg(np.tile(SOUND, 5), "-q:a", 2, out=(file := tmp_path / "a.mp3"))
    whole = read_audio(file, RATE)
    assert len(whole) == 5 * len(SOUND)
    np.testing.assert_allclose(read_audio(file, RATE, span=(7.25, 9)), whole[116_000:144_000], atol=1e-4)


@pytest.mark.parametrize(
    ("encoding", "rate", "channels", "suffix"),
    [
        ("s16le", 16_000, 1, ".sln16"),
        ("s16be", 44_100, 2, None),
        ("f32le", 48_000, 1, None),
        ("s24le", 16_000, 3, None),
        ("mulaw", 8000, 1, ".ul"),
        ("alaw", 8000, 1, ".alaw"),
        ("gsm", 8000, 1, ".gsm"),
        ("g722", 16_000, 1, ".g722"),
    ],
)
def test_bare_samples_are_read_in_the_stated_format(digits, tmp_path, encoding, rate, channels, suffix):
    content = ffmpeg(SOUND, "-ar", rate, "-ac", channels, "-f", encoding)
    (file := tmp_path / "a.raw").write_bytes(content)
    for source in (file, on_a_pipe(tmp_path, content)):
        assert digits.transcribe(RawAudio(source, encoding, rate, channels)).text == said(FIRST)
    for unstated in (file, content):
        with pytest.raises(AudioError, match=r"--raw s16le:16000|need their rate"):
            digits.transcribe(unstated)
    if suffix:
        assert digits.transcribe(file.rename(file.with_suffix(suffix))).text == said(FIRST)


def test_a_raw_format_is_stated_on_the_command_line_or_in_a_manifest(digits, tmp_path):
    (file := tmp_path / "a.pcm").write_bytes(pcm(SOUND))
    with file.open("rb") as standard_input:
        done = run("transcribe", "-", "--raw", "s16le:16000", stdin=standard_input)
    assert done.stdout == f"{said(FIRST)}\n"
    (tmp_path / "list.csv").write_text(f"path,text,raw\na.pcm,{said(FIRST)},s16le:16000\n")
    assert dinsift.evaluate(digits, tmp_path / "list.csv").by_snr()["clean"].word_error_percent == 0
    assert run("transcribe", file, "--raw", "16000").returncode == 2
