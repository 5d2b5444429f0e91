import os
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import dinsift
from dinsift import AudioError, Video
from dinsift.audio.files import read_audio
from dinsift.data.corpus.manifest import read_manifest
from dinsift.features.lips import STATIC, at_frames
from dinsift.video import mouth_cache
from dinsift.video.pictures import read_pictures
from dinsift.video.reading import read_mouths
from tests.filming import film, film_speech
from tests.support import DIGITS, RATE, run, said

TIMES = np.arange(10) / 25
SCENE = np.zeros((120, 160, 3), np.uint8)
SCENE[:40, :60] = 255


@pytest.mark.parametrize("suffix", [".m4a", ".webm", ".mkv"])
def test_sound_in_other_containers_gives_the_same_words_and_times(digits, suffix, tmp_path):
    result = digits.transcribe(film(tmp_path / f"a{suffix}", [], [], DIGITS[0].read(RATE)))
    assert result.text == said(DIGITS[0])
    assert result.words[-1].start == pytest.approx(
        digits.transcribe(DIGITS[0].path).words[-1].start, abs=0.08
    )


def test_sound_that_starts_late_keeps_its_place_on_the_clock(tmp_path):
    tone = np.sin(np.arange(RATE) / 3) / 2
    samples = read_audio(film(tmp_path / "a.mp4", [SCENE] * 10, TIMES, tone, sound_start=0.5), RATE)
    assert np.argmax(np.abs(samples) > 0.2) / RATE == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_rotation_is_undone(turns, tmp_path):
    path = film(tmp_path / "a.mp4", [np.rot90(SCENE, -turns)] * 10, TIMES, rotation=90 * turns)
    assert np.abs(next(read_pictures(path))[1] - SCENE.astype(int)).mean() < 3


def test_reordered_pictures_in_avi_keep_their_times(tmp_path):
    with av.open(str(tmp_path / "a.avi"), "w") as container:
        stream = container.add_stream("libx264", rate=25, width=160, height=120)
        for step in range(30):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(SCENE, step, axis=1), "rgb24")))
        container.mux(stream.encode())
    assert np.diff([time for time, _ in read_pictures(tmp_path / "a.avi")]) == pytest.approx([0.04] * 29)


def test_recordings_joined_end_to_end_keep_their_pictures(tmp_path):
    path = film(tmp_path / "a.ts", [SCENE] * 50, np.arange(50) / 25)
    path.write_bytes(2 * path.read_bytes())
    assert list(read_pictures(path))[-1][0] == pytest.approx(3.95, abs=0.1)


def test_a_damaged_packet_costs_a_note_and_not_the_words(digits, caplog, tmp_path):
    path = film(tmp_path / "a.m4a", [], [], DIGITS[0].read(RATE))
    with av.open(str(path)) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][-3]
    content = path.read_bytes()
    path.write_bytes(content[:start] + b"\x20" * size + content[start + size :])
    result = digits.transcribe(path)
    assert (result.text, result.notes[0][:20]) == (said(DIGITS[0]), "its audio is damaged")
    read_audio(path, RATE)
    assert "a.m4a: its audio is damaged" in caplog.text


def test_a_silent_video_is_called_silent_and_a_blank_one_has_no_mouth(digits, tmp_path):
    path = film(tmp_path / "a.mp4", np.zeros((10, 56, 82, 3), np.uint8), TIMES)
    assert digits.transcribe(path).notes == ("there is no sound",)
    assert [mouth.picture for mouth in read_mouths(Video(path))] == [None] * 10


def test_pixels_are_made_square(tmp_path):
    path = film(tmp_path / "a.mp4", [SCENE[:, ::2]] * 10, TIMES, pixel_shape=Fraction(2))
    assert next(read_pictures(path))[1].shape == SCENE.shape


def test_pictures_are_interpolated_by_their_times_and_gaps_are_unseen():
    times = np.array([0.2, 0.21, 0.3, 0.35, 1.0, 1.1])
    rows = at_frames(times, times[:, None].repeat(STATIC + 1, axis=1), range(130))
    assert rows[20:35, 0] == pytest.approx(np.arange(20.5, 35) / 100)
    assert np.flatnonzero(rows[:, -1]).tolist() == [*range(14, 41), *range(94, 116)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile real.mp4\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp4\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_opens_no_other_file(digits, name, text, tmp_path):
    film(tmp_path / "real.mp4", [], [], DIGITS[0].read(RATE))
    (tmp_path / name).write_text(text)
    with pytest.raises(AudioError, match=f"{name}: cannot be read"):
        digits.transcribe(tmp_path / name)


def test_a_large_picture_is_a_mouth_only_if_the_user_says_so(tmp_path):
    path = film(tmp_path / "a.mp4", [SCENE] * 10, TIMES)
    assert [mouth.picture for mouth in read_mouths(Video(path))] == [None] * 10
    assert [mouth.picture.shape for mouth in read_mouths(Video(path, mouth_only=True))] == [(55, 81, 3)] * 10


def test_a_manifest_names_a_separate_video_or_mouth(tmp_path):
    (tmp_path / "a.csv").write_text("path,text,Video,mouth\na.mp4,x,,\na.wav,x,v\\a.avi,\na.wav,x,,m.avi\n")
    assert [each.video for each in read_manifest(tmp_path / "a.csv")] == [
        Video(tmp_path / "a.mp4"),
        Video(tmp_path / "v/a.avi"),
        Video(tmp_path / "m.avi", mouth_only=True),
    ]


def test_the_cache_goes_by_content_and_survives_damage(monkeypatch, tmp_path):
    monkeypatch.setenv("DINSIFT_CACHE", str(tmp_path / "cache"))
    path = film_speech(tmp_path / "a.mp4", DIGITS[0].read(RATE))
    first = mouth_cache.cached_mouths(Video(path))
    (file,) = (tmp_path / "cache" / "mouths").iterdir()
    with monkeypatch.context() as patch:
        patch.delattr(mouth_cache, "read_mouths")
        again = mouth_cache.cached_mouths(Video(path.rename(tmp_path / "b.mp4")))
    assert all(
        a.time == b.time and np.array_equal(a.picture, b.picture) for a, b in zip(first, again, strict=True)
    )
    file.write_bytes(b"rubbish")
    assert len(mouth_cache.cached_mouths(Video(tmp_path / "b.mp4"))) == len(first)
    assert len(mouth_cache.cached_mouths(Video(film(tmp_path / "b.mp4", [SCENE] * 10, TIMES)))) == 10
    os.utime(file, (0, 0))
    monkeypatch.setattr(mouth_cache, "MOST_BYTES", 10_000)
    mouth_cache.trim_cache()
    assert [kept != file for kept in file.parent.iterdir()] == [True]


def test_the_contact_sheet_shows_each_mouth(tmp_path):
    times = np.arange(30) / 25
    done = run(
        "mouths",
        film_speech(tmp_path / "a.mp4", DIGITS[0].read(RATE), times=times),
        "--out",
        tmp_path / "a.png",
    )
    assert "100% of the pictures" in done.stderr
    sheet = cv2.imread(str(tmp_path / "a.png"))
    assert sheet.shape == (2 * 69, 15 * 83, 3)
    assert sheet[69 + 2, 14 * 83 + 2, ::-1] == pytest.approx([200, 160, 130], abs=8)
    with pytest.raises(AudioError, match="has no video"):
        dinsift.contact_sheet(DIGITS[0].path, tmp_path / "b.png")


@pytest.mark.parametrize(
    "shapes", [[(16, 8200)], [(8400, 8400)], [(16, 16), (16, 8200)], [(16, 16), (8400, 8400)]]
)
def test_oversized_frame_is_refused_wherever_it_comes(tmp_path, shapes):
    """Each JPEG has its own size, whatever the container states."""
    with av.open(tmp_path / "large.mkv", "w") as container:
        stream = container.add_stream("mjpeg", rate=25, width=16, height=16, pix_fmt="yuvj420p")
        for index, shape in enumerate(shapes):
            packet = av.Packet(cv2.imencode(".jpg", np.zeros(shape, np.uint8))[1].tobytes())
            packet.stream = stream
            packet.time_base = Fraction(1, 25)
            packet.pts = packet.dts = index
            container.mux(packet)
    with pytest.raises(AudioError, match="8192 pixels"):
        list(read_pictures(tmp_path / "large.mkv"))


def test_tags_in_another_encoding_are_ignored(tmp_path):
    path = film_speech(tmp_path / "tagged.mkv", DIGITS[0].read(RATE))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4\xff\xfe"))
    assert dinsift.load().transcribe(path).text == said(DIGITS[0])
