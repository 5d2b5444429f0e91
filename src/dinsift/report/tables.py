"""The report's tables are made of plain cells."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dinsift.data.conditions import snr_label
from dinsift.report.results import Accuracy, Mask, Results
from dinsift.report.section import Exhibit, Section

_SIGNIFICANT = 0.05
_MOST_CONFUSED_WORDS = 30


class Cell(NamedTuple):
    text: str = ""
    note: str = ""
    strong: bool = False
    shade: float = 0


class Table(NamedTuple):
    caption: str
    headings: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]


def accuracy_table(caption: str, results: Sequence[Results], columns: Mapping[str, Mask]) -> Table:
    return _table(
        caption, list(columns), {each.name: [*map(each.accuracy, columns.values())] for each in results}
    )


def exhibit_table(section: Section, exhibit: Exhibit) -> Table:
    """Return a row for each system, and columns for each swept value. A system that sweeps nothing repeats."""
    levels = dict(section.levels(exhibit.noise_set, exhibit.noise))
    if len(section.pooled_snrs) > 1:
        pooled = [*map(snr_label, section.pooled_snrs)]
        labels = (section.pooled_label if label in pooled else label for label in levels)
        levels = {label: levels[label] for label in labels}
    families = {name: {swept_label(each): each for each in section.family(name)} for name in exhibit.systems}
    groups = list(dict.fromkeys(group for own in families.values() for group in own if group)) or [""]
    rows = {
        name: [
            found.accuracy(mask) if (found := own.get(group, own.get(""))) else None
            for group in groups
            for mask in levels.values()
        ]
        for name, own in families.items()
        if own
    }
    return _table(exhibit.title, [f"{group}\n{level}".strip() for group in groups for level in levels], rows)


def swept_label(results: Results) -> str:
    return results.name.removeprefix(results.family).removeprefix(", ")


def _table(caption: str, headings: Sequence[str], rows: Mapping[str, Sequence[Accuracy | None]]) -> Table:
    met = {name: row for name, row in rows.items() if any(row)}
    columns = zip(*met.values(), strict=True)
    bests = [max((each.percent for each in column if each), default=0) for column in columns]

    def cell(found: Accuracy | None, best: float) -> Cell:
        if found is None:
            return Cell()
        return Cell(
            f"{found.percent:.1f}",
            f"{found.low:.1f} to {found.high:.1f}",
            len(met) > 1 and found.percent == best,
        )

    return Table(
        caption, headings, [(name, [*map(cell, row, bests, strict=True)]) for name, row in met.items()]
    )


def paired_table(caption: str, results: Sequence[Results], mask: Mask) -> Table:
    met = [each for each in results if each.accuracy(mask)]

    def cell(one: Results, other: Results) -> Cell:
        if one is other or not (found := one.against(other, mask)):
            return Cell()
        return Cell(f"{found.points:+.1f}", f"p {found.p_value:.3f}", found.p_value < _SIGNIFICANT)

    rows = [
        (f"{place}. {one.name}", [cell(one, other) for other in met])
        for place, one in enumerate(met, start=1)
    ]
    return Table(caption, [str(place + 1) for place in range(len(met))], rows)


def confusion_table(results: Results) -> Table:
    counts, troubles = results.confusions(), Counter[str]()
    for (said, heard), count in counts.items():
        troubles.update(dict.fromkeys({said, heard} - {""}, count * (said != heard)))
    words = [*sorted(word for word, _ in troubles.most_common(_MOST_CONFUSED_WORDS)), ""]
    worst = max((count for (said, heard), count in counts.items() if said != heard), default=1)

    def cell(said: str, heard: str) -> Cell:
        count = counts[said, heard]
        return Cell(str(count or ""), strong=said == heard, shade=(said != heard) * (count / worst) ** 0.5)

    rows = [(said or "(inserted)", [cell(said, heard) for heard in words]) for said in words]
    is_cut = len(troubles) > _MOST_CONFUSED_WORDS
    cut = f": the {_MOST_CONFUSED_WORDS} words with the most errors" if is_cut else ""
    return Table(results.name + cut, [*words[:-1], "(deleted)"], rows)
