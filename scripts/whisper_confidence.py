"""Fit the confidence model for typed words. `src/dinsift/bundled/MODEL_CARD.md` describes it."""

import argparse
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from dinsift.audio.mixing import Mixture, Noise, at_power, looped, noise_files, read_noises
from dinsift.audio.resampling import resample
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.decoding.confidence import (
    ConfidenceFeatures,
    ConfidenceModel,
    sentence_features,
    utterance_features,
)
from dinsift.decoding.segmenter import Segmenter
from dinsift.decoding.vad import NetDetector
from dinsift.grammar.grammar import Grammar
from dinsift.models.whisper.confidence_features import BUNDLED_CONFIDENCE, confidence_features
from dinsift.models.whisper.download import model_folder
from dinsift.models.whisper.network import open_network
from dinsift.models.whisper.transcriber import Transcriber
from dinsift.parallel import local_workers
from dinsift.seeds import generator
from dinsift.training.calibration import fit_logistic_regression
from dinsift.units import MIXING_RATE, Floats
from dinsift.wer import WordAligner

_EXAMPLES = 6000
_MODELS = ("whisper-base", "whisper-base", "whisper-tiny")
_SNRS_DB = (None, None, None, 15, 10, 5, 5, 0)
_LONGEST_SECONDS = 7
_NEGATIVE_WEIGHT = 0.2  # confidence is for someone who mostly says the grammar's sentences
_THRESHOLD = 0.0
_SHORT_PAUSE = 30  # frames
_SENTENCE_KINDS = ("read", "an4", "learners", "code")


class Task(NamedTuple):
    kind: str
    sound: Floats
    said: Sequence[str]
    grammar: Grammar
    language: str = "en"


class Example(NamedTuple):
    kind: str
    snr_db: float | None
    in_grammar: bool
    right: list[bool]
    whole: bool
    features: ConfidenceFeatures


@cache
def listed(data: Path, name: str) -> Sequence[Recording]:
    return read_manifest(data / f"{name}-train.tsv")


@cache
def vocabulary(data: Path, name: str) -> list[str]:
    return sorted({word for each in listed(data, name) for word in each.words if len(word) > 1})


@cache
def noises(data: Path) -> list[Noise]:
    """The babble of `noise/train` is made of the coffee orders, so another stands in for it."""
    files = [
        file for file in noise_files([data / "noise/train", data / "noise/extra"]) if file.stem != "babble"
    ]
    voices = np.concatenate([at_power(each.read(MIXING_RATE), 1) for each in listed(data, "voices")[1::8]])
    babble = np.sum(
        [looped(voices, start, 60 * MIXING_RATE) for start in range(0, len(voices), len(voices) // 12)], 0
    )
    return [*read_noises(files), *[Noise("babble", babble)] * 5]


def some(choices: Sequence[str], least: int, most: int, rng: np.random.Generator) -> list[str]:
    return [choices[at] for at in rng.permutation(len(choices))[: rng.integers(least, most + 1)]]


def recordings(data: Path, name: str, rng: np.random.Generator) -> Iterator[Recording]:
    return (listed(data, name)[at] for at in rng.permutation(len(listed(data, name))))


def word_task(data: Path, rng: np.random.Generator) -> Task:
    """A word is said under a list that has it or lacks it."""
    name = str(rng.choice(["commands", "commands", "digits", "arabic"]))
    recording = next(each for each in recordings(data, name, rng) if len(each.words) == 1)
    pool = [*vocabulary(data, name)]
    if name != "arabic":
        pool = [*vocabulary(data, "commands"), *some(vocabulary(data, "learners"), 0, 15, rng), *pool]
    words = [word for word in some(pool, 3, 14, rng) if word != recording.words[0]] or pool[:1]
    words += recording.words * (rng.random() < 0.6)
    grammar = Grammar.of_words(some(words, len(words), len(words), rng), repeated=rng.random() < 0.15)
    return Task(
        name, recording.read(MIXING_RATE), recording.words, grammar, "ar" if name == "arabic" else "en"
    )


def stray_task(data: Path, rng: np.random.Generator) -> Task:
    """An event, or a piece of other talk, is heard under a list of words."""
    name = str(rng.choice(["events", "events", "events", "voices"]))
    sound = resample(
        next(recordings(data, name, rng)).read(MIXING_RATE), MIXING_RATE * rng.uniform(0.85, 1.2), MIXING_RATE
    )
    length = min(round(rng.uniform(0.5, 5 if name == "events" else 3) * MIXING_RATE), len(sound))
    piece = sound[(start := rng.integers(len(sound) - length + 1)) : start + length]
    return word_task(data, rng)._replace(kind=name, sound=piece, said=())


def sentence_task(data: Path, rng: np.random.Generator) -> Task:
    """Some words of a sentence become slots. One of them may lack what was said, or the sentence may be missing."""
    name = str(rng.choice(["read", "read", "an4", "learners"]))
    fit = (
        each
        for each in recordings(data, name, rng)
        if 1 < len(each.words) < 16 and min(map(len, each.words[-2:])) > 1
    )
    said = (recording := next(fit)).words
    pool = vocabulary(data, name if name == "an4" else "learners")
    slots = [[word, *some(pool, 2, 30, rng) * (rng.random() < 0.4)] for word in said]
    if (chance := rng.random()) < 0.3:
        place = max(rng.integers(len(said), size=2), key=lambda at: len(said[at]))
        slots[place] = [word for word in some(pool, 3, 30, rng) if word != said[place]]
    template = " ".join("(" + " | ".join(f'"{word}"' for word in sorted(slot)) + ")" for slot in slots)
    others = [f'"{" ".join(next(fit).words)}"' for _ in range(rng.integers(1, 8))]
    choices = " | ".join(some([*others, *[template] * (chance < 0.92)], 9, 9, rng))
    grammar = Grammar.from_text(f"#JSGF V1.0; grammar sentences; public <sentence> = {choices};")
    return Task(name, recording.read(MIXING_RATE), said, grammar)


def code_task(data: Path, rng: np.random.Generator) -> Task:
    """A digit string is said under a grammar that fits it, has another length, or lacks one of its digits."""
    said = (recording := next(each for each in recordings(data, "digits", rng) if len(each.words) > 2)).words
    chance, lacking = rng.random(), said[rng.integers(len(said))]
    digits = " | ".join(word for word in vocabulary(data, "digits") if chance > 0.2 or word != lacking)
    length = len(said) + (int(rng.choice([-1, 1])) if chance > 0.8 else 0)
    rule = "<digit>+" if 0.1 < chance < 0.4 else "<digit> " * length
    grammar = Grammar.from_text(f"#JSGF V1.0; grammar codes; public <code> = {rule}; <digit> = {digits};")
    return Task("code", recording.read(MIXING_RATE), said, grammar)


def example(data: Path, number: int) -> Example | None:
    rng = generator(0, "whisper confidence", number)
    task = ([word_task, sentence_task] * 7 + [stray_task] * 4 + [code_task] * 2)[number % 20](data, rng)
    sound, snr_db = task.sound, _SNRS_DB[rng.integers(len(_SNRS_DB))]
    if snr_db is not None:
        waiting = np.pad(sound, MIXING_RATE * int(rng.integers(2)))
        sound = Mixture.draw(noises(data)[rng.integers(len(noises(data)))], snr_db, len(waiting), rng).render(
            waiting
        )
    # Single words end at a short pause, and sentences are kept whole.
    pause = _SHORT_PAUSE if task.kind not in _SENTENCE_KINDS else -1
    segmenter, found = Segmenter(MIXING_RATE, NetDetector(), pause), []
    for segment, _ in segmenter.push(sound, last=True):
        found.append((segment, segmenter.is_speech(segment)))
        segmenter.close()
    if not found:
        return None
    segment, is_speech = (
        max(found, key=lambda each: each[1].sum()) if task.said else found[rng.integers(len(found))]
    )
    if len(samples := segmenter.samples(segment)) > _LONGEST_SECONDS * MIXING_RATE:
        return None
    network = open_network(model_folder(_MODELS[number % len(_MODELS)]))
    transcript = Transcriber(network, task.grammar.automaton, task.language, {}).transcribe(
        samples, is_speech
    )
    if not transcript.sentences:
        return None
    heard, aligner = transcript.sentences[0].text, WordAligner([("oh", "zero")])
    whole = not aligner.tally(task.said, heard).word_errors
    in_grammar = whole or task.grammar.allows(" ".join(task.said))
    features = confidence_features(transcript, int(is_speech.sum()))
    return Example(task.kind, snr_db, in_grammar, list(aligner.matches(task.said, heard)), whole, features)


def fitted(examples: Sequence[Example]) -> ConfidenceModel:
    features = [each.features for each in examples]
    weights = np.array([1 if each.in_grammar else _NEGATIVE_WEIGHT for each in examples])
    right, whole = np.concatenate([each.right for each in examples]), [each.whole for each in examples]
    words = np.concatenate([each.words for each in features])
    word = fit_logistic_regression(words, right, weights.repeat([len(each.words) for each in features]))
    word_odds = [word(each.words) for each in features]
    summaries = np.array([*map(utterance_features, features, word_odds, strict=True)])
    # One wrong word spoils a sentence, so rejection aims at whole sentences.
    in_vocabulary = fit_logistic_regression(summaries, whole, np.ones(len(examples)))
    odds = np.array([*map(sentence_features, word_odds, in_vocabulary(summaries), strict=True)])
    return ConfidenceModel(
        word,
        in_vocabulary,
        fit_logistic_regression(odds, whole, weights),
        _THRESHOLD,
        len(features[0].context),
    )


def main(data: Path) -> None:
    with local_workers(None, _EXAMPLES) as workers:
        examples = [each for each in workers.map(partial(example, data), range(_EXAMPLES)) if each]
    model = fitted(examples)
    safetensors.numpy.save_file(model.store(), BUNDLED_CONFIDENCE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of recordings that docs/benchmarks.md describes")
    # Workers can find a cached function only under its module's own name.
    import_module(__spec__.name).main(parser.parse_args().data)
