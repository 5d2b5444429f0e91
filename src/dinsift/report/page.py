"""Renders the HTML report as one self-contained file without scripts."""

import base64
from collections.abc import Sequence
from functools import cached_property

from dinsift import __version__
from dinsift.data.conditions import snr_label
from dinsift.errors import needing_extra
from dinsift.report import tables
from dinsift.report.section import Section
from dinsift.report.summary import Summary
from dinsift.report.tables import Table

with needing_extra("report", "a report"):
    import jinja2

    from dinsift.report import plots
    from dinsift.report.worst import Misrecognition, worst_recordings


class Chapter:
    """Builds the tables and plots of one `Section`."""

    def __init__(self, section: Section) -> None:
        self.section = section
        self._noise_set_titles = {
            name: f"Set {name}" if name else "All noises" for name in section.cases.noise_sets
        }

    @cached_property
    def exhibits(self) -> list[Table | plots.Plot]:
        section = self.section
        return [
            (tables.exhibit_table if exhibit.kind == "table" else plots.exhibit_plot)(section, exhibit)
            for exhibit in section.exhibits
            if any(map(section.family, exhibit.systems))
        ]

    @cached_property
    def curves(self) -> list[plots.Plot]:
        return [plots.accuracy_by_snr(self.section, name) for name in self._noise_set_titles]

    def build_snr_tables(self, *, overview: bool) -> list[Table]:
        results = self.section.overview if overview else self.section.others
        return [
            tables.accuracy_table(title, results, dict(self.section.levels(name)))
            for name, title in self._noise_set_titles.items()
        ]

    def build_noise_tables(self) -> list[Table]:
        section = self.section
        return [
            tables.accuracy_table(
                f"{self._noise_set_titles[name]}, {section.pooled_label}",
                section.overview,
                {noise: section.pooled(name, noise) for noise in noises},
            )
            for name, noises in section.cases.noise_sets.items()
            if noises
        ]

    def build_noise_snr_tables(self) -> list[Table]:
        return [
            tables.accuracy_table(
                f"{name} {noise}".strip(), self.section.overview, dict(self.section.levels(name, noise))
            )
            for name, noises in self.section.cases.noise_sets.items()
            for noise in noises
        ]

    def build_paired_tables(self) -> list[Table]:
        section = self.section
        return [
            tables.paired_table(f"{title}, {section.pooled_label}", section.overview, section.pooled(name))
            for name, title in self._noise_set_titles.items()
        ]

    def build_paired_snr_tables(self) -> list[Table]:
        section = self.section
        return [
            tables.paired_table(
                f"{title}, {snr_label(snr)}", section.overview, section.cases.select([snr], name)
            )
            for name, title in self._noise_set_titles.items()
            for snr in section.cases.snrs
        ]

    def build_confusion_tables(self) -> list[Table]:
        return [*map(tables.confusion_table, self.section.overview)]

    def find_worst_recordings(self) -> list[Misrecognition]:
        return list(worst_recordings(self.section))


def render_page(
    title: str, chapters: Sequence[Chapter], recipe: str = "", *, summary: Summary | None = None
) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dinsift.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = environment.get_template("page.html")
    html = template.render(
        title=title, chapters=chapters, recipe=recipe, summary=summary, version=__version__
    )
    return html.encode(errors="replace")
