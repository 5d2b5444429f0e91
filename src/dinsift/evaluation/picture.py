"""A picture shows what the sparse classifier makes of one recording."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dinsift.arguments import checked
from dinsift.audio.files import read_audio
from dinsift.decoding.hmm.states import StateSet
from dinsift.errors import AudioError, DinsiftError, needing_extra
from dinsift.features.frontend import features_of
from dinsift.files import PathLike
from dinsift.models.sparse.explanation import Explanation, explain
from dinsift.models.sparse.model import exemplars_of
from dinsift.outputs import write_output
from dinsift.recognizer import Recognizer
from dinsift.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_SECONDS = 60
_SUFFIXES = (".png", ".svg", ".pdf")
_RANGE_DB = 50
_UPRIGHT: dict[str, Any] = {"origin": "lower", "aspect": "auto"}


@checked
def picture(
    recognizer: Recognizer, recording: PathLike, out: PathLike, *, force: bool = False
) -> Explanation:
    """Draw the spectrogram, its speech and noise parts, and the state posteriors. Gives their arrays."""
    model, exemplars, target = recognizer.model, exemplars_of(recognizer.model), Path(out)
    if target.suffix.lower() not in _SUFFIXES:
        raise DinsiftError(f"{target}: a picture's name must end with {', '.join(_SUFFIXES)}")
    rate = model.features.sample_rate
    samples = read_audio(recording, rate, longest=LONGEST_SECONDS)
    powers = features_of(samples, rate, model.features)["mel"]
    if len(powers) == 0:
        raise AudioError(f"{recording}: too short to draw")
    parts = explain(powers, exemplars)
    figure = _draw(parts, model.states, recognizer.transcribe(samples, rate, reject=False))
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(content, format=target.suffix[1:].lower(), dpi=120)
    write_output(target, "picture", content.getvalue(), [recording, *recognizer.inputs], force=force)
    return parts


def _draw(parts: Explanation, states: StateSet, result: Result) -> Figure:
    with needing_extra("report", "a picture"):
        from matplotlib.figure import Figure

    rows = max(3, len(states.words) / 7)
    figure = Figure(figsize=(max(9, result.duration), 5.5 + rows), layout="constrained")
    *panels, lowest = figure.subplots(4, sharex=True, height_ratios=[1.6, 1.6, 1.6, rows])
    spectrograms = {"Heard": parts.heard, "Speech atoms": parts.speech, "Noise atoms": parts.noise}
    loudest = 20 * np.log10(parts.heard.max())
    for panel, (title, frames) in zip(panels, spectrograms.items(), strict=True):
        levels = 20 * np.log10(frames.T + 1e-12) - loudest
        extent = (0, result.duration, 0.5, frames.shape[1] + 0.5)
        image = panel.imshow(levels, extent=extent, cmap="magma", vmin=-_RANGE_DB, vmax=0, **_UPRIGHT)
        panel.set(title=title, ylabel="mel band")
    figure.colorbar(image, ax=panels, label="dB")
    extent = (0, result.duration, 0, len(states))
    image = lowest.imshow(parts.posteriors.T, extent=extent, cmap="Greys", vmin=0, vmax=0.2, **_UPRIGHT)
    figure.colorbar(image, ax=lowest, label="posterior", extend="max")
    lowest.set(title="State posteriors, and the words heard", xlabel="seconds")
    spans = [states.of_word(number) for number in range(len(states.words))]
    # Without parse_math=False, a word between dollar signs would be read as a formula.
    lowest.set_yticks([(span.start + span.stop) / 2 for span in spans], states.words, parse_math=False)
    for word in result.words:
        span = states.of_word(states.number(word.word))
        corners = [word.start, word.end, word.end, word.start], [span.start, span.start, span.stop, span.stop]
        lowest.fill(*corners, fill=False, edgecolor="tab:blue")
    return figure
