"""On mock corpora with the real ones' layouts, served from loopback."""

import tarfile

import pytest

from dinsift import CorpusError
from dinsift.audio.mixing import read_noises
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.downloads.lists import split
from dinsift.data.downloads.sources import Sources
from tests.experiments.mock_corpora import FILES, serve_mock_corpora
from tests.support import RATE, run, said


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    root = tmp_path_factory.mktemp("mock")
    with serve_mock_corpora(root) as mirrors:
        yield root, mirrors


def fetch(out, places, *options):
    return run("fetch", out, *options, *(f"--source={name}={place}" for name, place in places.items()))


def listed(folder):
    return {
        manifest.stem: [
            (each.path.name, said(each), each.speaker)
            for each in read_manifest(manifest)
            if len(each.read(RATE))
        ]
        for manifest in folder.glob("*.tsv")
    }


def test_downloads_folders_and_archives_give_the_same_lists_and_noises(mock, tmp_path):
    root, mirrors = mock
    done = fetch(tmp_path / "a", mirrors)
    assert done.returncode == 0, done.stderr
    lists = listed(tmp_path / "a")
    assert lists["digits-train"] == [("cen1-fash-b.sph", "one oh", "fash"), ("7_theo_0.wav", "seven", "theo")]
    assert lists["digits-test"] == [("cen3-fcaw-b.sph", "six", "fcaw")]
    assert lists["arabic-train"] == [("one-01_NO_01.wav", "واحد", "ar01")]
    assert lists["commands-test"] == [("go-03401e93_nohash_0.wav", "go", "03401e93")]
    assert lists["grid-test"] == [("s1-bbal9a.mpg", "bin blue at l nine again", "s1")]
    assert lists["grid-train"] == [("s1-swwczp.mpg", "set white with c zero please", "s1")]
    assert [len(lists[name]) for name in ("talk-train", "talk-test", "events-test", "other-words-test")] == [
        50,
        60,
        5,
        1,
    ]
    noises = {
        folder.name: [each.name for each in read_noises(folder)]
        for folder in (tmp_path / "a/noise").iterdir()
    }
    assert noises["train"] == noises["test-a"] == ["babble", "car", "machinery", "white"]
    assert (noises["test-b"], len(noises["extra"])) == (["dishes", "laundry", "restaurant", "street"], 10)
    own = {name: root / name for name in (*FILES, "grid")} | {"fsdd": root / "site/fsdd/HEAD.zip"}
    assert fetch(tmp_path / "b", mirrors | own).returncode == 0
    assert listed(tmp_path / "b") == lists


def test_a_corpus_that_cannot_be_had_is_named_and_the_rest_is_built(mock, tmp_path):
    _, mirrors = mock
    parts = ["--only", "an4", "--only", "arabic"]
    done = fetch(tmp_path, mirrors | {"an4": mirrors["arabic"]}, *parts)
    assert (done.returncode, "--source an4=FOLDER" in done.stderr) == (1, True)
    assert set(listed(tmp_path)) == {"arabic-train", "arabic-test"}
    assert fetch(tmp_path, mirrors, *parts).returncode == 0
    assert "an4-test" in listed(tmp_path)
    assert "holds other things" in fetch(tmp_path / "arabic", mirrors).stderr


def test_the_splits_are_those_of_the_published_figures(data):
    for name in ("an4-train", "an4-test", "arabic-train", "arabic-test", "commands-train", "commands-test"):
        assert set(split(name)) == {each.speaker for each in read_manifest(data / f"{name}.tsv")}


def test_archive_stays_inside_its_directory(tmp_path):
    for name, member in (("good.tar", "a/b.wav"), ("bad.tar", "../b.wav")):
        with tarfile.open(tmp_path / name, "w") as archive:
            archive.add(__file__, member)
    assert [
        file.name
        for file in Sources(tmp_path, {"an4": str(tmp_path / "good.tar")}, print).find("an4", "*.wav")
    ] == ["b.wav"]
    with pytest.raises(CorpusError, match="outside the destination"):
        Sources(tmp_path, {"an4": str(tmp_path / "bad.tar")}, print).find("an4", "*.wav")
