"""Audio, and perhaps mouths, become blocks of scores."""

from collections.abc import Iterable

from dinsift.decoding.hmm.model import HmmModel
from dinsift.features.frontend import Features, FrontEnd, lookahead_frames
from dinsift.features.lips import LipStream
from dinsift.features.mel import PowerObserver
from dinsift.units import Floats, Seconds, frames_to_seconds
from dinsift.video.mouths import Mouth


def lookahead_seconds(model: HmmModel) -> Seconds:
    """Return how much sound must follow a frame before its score is known, at most."""
    return frames_to_seconds(
        model.scorer.lookahead_frames + lookahead_frames(model.features, model.scorer.features)
    )


class Scoring:
    def __init__(
        self,
        model: HmmModel,
        sample_rate: float,
        mouths: Iterable[Mouth],
        on_powers: PowerObserver | None = None,
    ) -> None:
        self.lips = LipStream(model.eigenlips, mouths, model.features) if model.eigenlips else None
        self._front_end = FrontEnd(model.features, sample_rate, model.scorer.features, self.lips, on_powers)
        self._scorer = model.scorer.start()

    def push(self, samples: Floats, *, last: bool) -> Floats:
        return self.push_with_features(samples, last=last)[0]

    def push_with_features(self, samples: Floats, *, last: bool) -> tuple[Floats, Features]:
        features = self._front_end.push(samples, last=last)
        return self._scorer.push(features, last=last), features
