"""`auto` tries the systems that suit a corpus, and chooses the one that earns its cost."""

import logging
import math
from collections.abc import Callable, Collection, Mapping
from importlib.util import find_spec

from dinsift.data.shards import Aligned
from dinsift.errors import ModelError, format_install_hint
from dinsift.models.protocol import Situation, all_systems, find_system
from dinsift.settings import Effort
from dinsift.training.development import DevelopmentResult

_FEWEST_TAKES_AT_LOW_EFFORT = 500
# Twice the time to recognise must buy this much off the errors.
_GAIN_A_DOUBLING = 0.07
_VIDEO_COST = 8  # finding the face takes most of the time
_LACK_OF_TORCH = (
    "PyTorch is not installed, so no network is tried. One usually makes far fewer"
    f" errors in noise; to add it, {format_install_hint('train')}"
)
LACK_OF_ENCODER = (
    "The pretrained encoder cannot be downloaded, so the words are learnt without it. With it, other people's"
    " words are far more often right, and other talk is kept out better;"
    " to get that, train again with a network connection"
)

_log = logging.getLogger(__name__)


def candidates(aligned: Aligned, effort: Effort, *, lips: bool) -> list[str]:
    few_takes = aligned.is_small and effort == "normal"
    quick = (effort == "low" and aligned.takes.total() < _FEWEST_TAKES_AT_LOW_EFFORT) or (few_takes and lips)
    lacks_torch = not (quick or find_spec("torch"))
    thorough = not (lips or few_takes or effort == "low")
    situation = Situation(lips, few_takes, not (quick or lacks_torch), lacks_torch and thorough)
    suited = [system for system in all_systems() if system.suits(situation)]
    at_hand = {fetch: _is_at_hand(fetch) for fetch in {system.fetch for system in suited}}
    suited = [system for system in suited if at_hand[system.fetch]]
    # The held-out takes are by the same few people, and would not show what a pretrained model gains.
    if aligned.is_small and (pretrained := [system for system in suited if system.fetch]):
        return [min(pretrained, key=lambda system: system.cost).name]
    if lacks_torch:
        _log.info(_LACK_OF_TORCH)
    return [system.name for system in suited]


def _is_at_hand(fetch: Callable[[], object] | None) -> bool:
    try:
        return not fetch or bool(fetch())
    except ModelError:
        _log.warning(LACK_OF_ENCODER)
        return False


def choose_system(results: Mapping[str, DevelopmentResult], reading_lips: Collection[str] = ()) -> str:
    def handicapped(name: str) -> float:
        result, system = results[name], find_system(name)
        # Held-out speech is like the rest of the corpus, so it understates what a pretrained model gains elsewhere.
        doublings = (
            0 if system.fetch else math.log2(system.cost * (_VIDEO_COST if name in reading_lips else 1))
        )
        return float((result.word_errors + 1) / (result.words + 1) / (1 - _GAIN_A_DOUBLING) ** doublings)

    return min(results, key=handicapped)


def error_percents(results: Mapping[str, DevelopmentResult]) -> dict[str, float]:
    return {name: round(100 * each.word_errors / max(each.words, 1), 1) for name, each in results.items()}


def explain(chosen: str, errors: Mapping[str, float], *, held_out: bool, lips: bool = False) -> str:
    if len(errors) == 1:
        return f"Chose {chosen}, the one system that suits this corpus at this effort"
    listed = ", ".join(f"{name} {percent}%" for name, percent in errors.items())
    cost = "" if errors[chosen] == min(errors.values()) else "; the better ones do not earn their extra time"
    speech = "held-out speech" if held_out else "the training takes, as none could be spared"
    sounds = "from clean to -5 dB" + ", and with no sound to go by" * lips
    return f"Chose {chosen}. Word errors on {speech}, {sounds}: {listed}{cost}"
