"""A model that reads lips scores the sound twice, with the lips and without, and the guard chooses between the two."""

import math
from collections.abc import Iterable

import numpy as np

from dinsift.decoding.hmm.gated_scoring import sound_scoring
from dinsift.decoding.hmm.lip_guard import LipGuard, Verdict
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.scoring import Scoring
from dinsift.features.lips import SLACK_SECONDS
from dinsift.features.mel import PowerObserver
from dinsift.units import FRAMES_PER_SECOND, Floats, Ints, frames_to_seconds
from dinsift.video.mouths import Mouth

_REASONS = {
    Verdict.FROZEN: "the picture is frozen",
    Verdict.UNKNOWN_FACE: "the model does not know this face",
    Verdict.OUT_OF_STEP: "they do not move with the sound",
}


class LipScoring:
    """Until the first picture comes, only the sound is scored."""

    def __init__(
        self, model: HmmModel, rate: float, mouths: Iterable[Mouth], on_powers: PowerObserver | None = None
    ) -> None:
        self._by_sound, self._by_both = sound_scoring(model, rate, on_powers), Scoring(model, rate, mouths)
        assert self._by_both.lips is not None
        self._lips, self._guard, self._rate = self._by_both.lips, LipGuard(model), rate
        self._ignores_bystanders = any(part.least_motion for part in model.scorer.leaves())
        self._samples = self._sound_frames = self._given_frames = 0
        self._first_filmed: int | None = None
        self._has_sound = False
        self._verdicts: Ints = np.zeros(0, int)
        """These are of the latest frames."""

    def padded(self, blocks: Iterable[Floats]) -> Iterable[Floats]:
        return self._lips.padded(blocks, self._rate)

    def push(self, samples: Floats, *, last: bool) -> Floats:
        first = self._first_filmed_frame()
        self._has_sound = self._has_sound or bool(samples.any())
        scores = self._by_sound.push(samples, last=last)
        unfilmed = len(scores) if first is None else max(first - self._sound_frames, 0)
        self._sound_frames += len(scores)
        scores, filmed = np.split(scores, [unfilmed])
        verdicts: Ints = np.full(len(scores), Verdict.UNSEEN)
        if first is not None:
            skipped = max(round(frames_to_seconds(first) * self._rate) - self._samples, 0)
            by_both, features = self._by_both.push_with_features(samples[skipped:], last=last)
            filmed, guarded = self._guard.push(filmed, by_both, features, last=last)
            scores, verdicts = np.concatenate([scores, filmed]), np.concatenate([verdicts, guarded])
        self._samples += len(samples)
        self._given_frames += len(scores)
        self._verdicts = np.concatenate([self._verdicts, verdicts])
        return scores

    def _first_filmed_frame(self) -> int | None:
        if self._first_filmed is None:
            self._lips.read_until(0)
            if self._lips.latest is not None:
                self._first_filmed = math.ceil(self._samples * FRAMES_PER_SECOND / self._rate)
                self._lips.skip(self._first_filmed)
        return self._first_filmed

    def weight(self, start: int, end: int) -> float:
        """Return the lips' mean weight between two frames."""
        offset = self._given_frames - len(self._verdicts)
        return float(np.mean(self._verdicts[start - offset : end - offset] == Verdict.TRUSTED))

    def forget(self, oldest_frame: int) -> None:
        self._verdicts = self._verdicts[-max(self._given_frames - oldest_frame, 1) :]

    @property
    def set_aside(self) -> str | None:
        """Say why the lips do not count at present, if they do not."""
        verdict = self._verdicts[-1] if len(self._verdicts) else Verdict.UNSEEN
        return None if verdict == Verdict.TRUSTED else _REASONS.get(verdict, "no face is in view")

    @property
    def notes(self) -> tuple[str, ...]:
        """They say what the model had to do without."""
        lips, spoken = self._lips, self._guard.spoken_frames / FRAMES_PER_SECOND
        if not lips.seen_frames:
            lack = "there is no video" if lips.latest is None else "no face was found"
            outcome = "so the sound alone was used" if self._has_sound else "and there is no sound"
            return (f"{lack}, {outcome}",)
        notes = []
        if not self._has_sound:
            notes.append("there is no sound, so the lips alone were read")
        elif lips.padding:
            notes.append(f"the sound ends {lips.padding:.1f} s early, so the lips alone were read there")
        if (unseen := frames_to_seconds(lips.frames - lips.seen_frames)) > SLACK_SECONDS:
            span = f"{unseen:.1f} of {self._samples / self._rate:.1f} s"
            notes.append(f"no face was in view for {span}, so the sound alone was used there")
        notes += [
            f"the lips were set aside for {spoken[verdict]:.1f} s of speech, as {reason}"
            for verdict, reason in _REASONS.items()
            if spoken[verdict] > SLACK_SECONDS
        ]
        if self._ignores_bystanders and spoken[Verdict.TRUSTED] > SLACK_SECONDS and not self._guard.has_moved:
            notes.append("the lips never moved, so no voice was taken to be this face's")
        return tuple(notes)
