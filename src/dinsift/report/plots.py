"""The report's plots are SVG. The same results give the same bytes."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dinsift.data.conditions import snr_label
from dinsift.report.results import Accuracy
from dinsift.report.section import Exhibit, Section
from dinsift.report.tables import swept_label
from dinsift.units import Floats

_LABEL_CHARACTERS = 36
_MARKERS = "osD^vP*X"


class Plot(NamedTuple):
    title: str
    svg: bytes


def accuracy_by_snr(section: Section, noise_set: str) -> Plot:
    snrs = section.cases.snrs

    def draw(axes: Axes) -> None:
        masks = [section.cases.select([snr], noise_set) for snr in snrs]
        for place, each in enumerate(each for each in section.overview if each.accuracy(masks[-1])):
            percents, lows, highs = _columns(map(each.accuracy, masks))
            (line,) = axes.plot(percents, marker=_marker(place), label=_literal(each.name))
            axes.fill_between(range(len(snrs)), lows, highs, color=line.get_color(), alpha=0.07, linewidth=0)
        axes.set_xticks(range(len(snrs)), [*map(snr_label, snrs)])
        axes.set(xlabel="SNR", ylabel="word accuracy, %")

    return _plot(f"Accuracy against SNR{f', set {noise_set}' if noise_set else ''}", draw)


def exhibit_plot(section: Section, exhibit: Exhibit) -> Plot:
    return _plot(
        exhibit.title, lambda axes: (_lines if exhibit.kind == "lines" else _bars)(axes, section, exhibit)
    )


def _lines(axes: Axes, section: Section, exhibit: Exhibit) -> None:
    """Draw a line for each SNR, along the one system's sweep."""
    variants = section.family(exhibit.systems[0])
    for place, snr in enumerate(section.cases.snrs):
        mask = section.cases.select([snr], exhibit.noise_set, exhibit.noise)
        percents = _columns(each.accuracy(mask) for each in variants)[0]
        (line,) = axes.plot(percents, marker=_marker(place), label=snr_label(snr))
        for each in section.family(exhibit.baseline)[-1:]:
            axes.axhline(_columns([each.accuracy(mask)])[0, 0], color=line.get_color(), linestyle=":")
    for each in section.family(exhibit.baseline)[-1:]:
        axes.plot([], ":", color="grey", label=_literal(each.name))
    axes.set_xticks(range(len(variants)), [", ".join(map(str, each.swept.values())) for each in variants])
    axes.set(xlabel=", ".join(variants[0].swept), ylabel="word accuracy, %")


def _bars(axes: Axes, section: Section, exhibit: Exhibit) -> None:
    """Draw a bar for each system and swept value."""
    mask = section.pooled(exhibit.noise_set, exhibit.noise)
    families = {name: own for name in exhibit.systems if (own := section.family(name))}
    groups = list(dict.fromkeys(swept_label(each) for own in families.values() for each in own))
    height = 0.8 / max(map(len, families.values()))
    for group in groups:
        members = [
            (row + height * (place - (len(own) - 1) / 2), each.accuracy(mask))
            for row, own in enumerate(families.values())
            for place, each in enumerate(own)
            if swept_label(each) == group
        ]
        errors, most, least = 100 - _columns(found for _, found in members)
        spread = np.abs([errors - least, most - errors])
        bars = axes.barh(
            [row for row, _ in members], errors, height, xerr=spread, label=_literal(group) if group else None
        )
        axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=8)
    axes.set_yticks(range(len(families)), [*map(_literal, families)])
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set(xlabel=f"word errors at {section.pooled_label}, %")


def _columns(accuracies: Iterable[Accuracy | None]) -> Floats:
    """Return the percentages, and the lows and highs of their intervals."""
    return np.array([each[:3] if each else [np.nan] * 3 for each in accuracies]).T


def _marker(place: int) -> str:
    return _MARKERS[place % len(_MARKERS)]


def _literal(label: str) -> str:
    """A legend drops a label that starts with an underscore, and a long one would crush the plot."""
    return " " + "\n ".join(textwrap.wrap(label, _LABEL_CHARACTERS))


def _plot(title: str, draw: Callable[[Axes], None]) -> Plot:
    content = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dinsift", "text.parse_math": False}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(7.5, 4.2), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        axes.set_axisbelow(True)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        handles: Sequence[object] = axes.get_legend_handles_labels()[0]
        if handles:
            figure.legend(loc="outside right upper", frameon=False, fontsize=9)
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return Plot(title, content.getvalue())
