"""An experiment leaves these files. All but the timings depend only on its results."""

import codecs
import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from dinsift.cache import read_sealed, write_sealed
from dinsift.experiments.names import case_name, distinct_file_names
from dinsift.files import as_text_cell, write_atomically
from dinsift.outputs import Output, claim_all, head_of, holding, make_folder
from dinsift.report.output import report_output
from dinsift.report.page import Chapter
from dinsift.report.plots import Plot
from dinsift.report.section import Section

Row = dict[str, Any]

_HEADS = {
    "results.csv": '"corpus","system",',
    "comparisons.csv": '"corpus","system","other",',
    "timings.csv": '"stage","seconds"',
}


def result_rows(sections: Sequence[Section]) -> list[Row]:
    """Return a row for each system and condition. Where `noise` is empty, a row pools all noises of its set."""
    swept = dict.fromkeys(key for section in sections for each in section.results for key in each.swept)
    rows = []
    for section in sections:
        for place, mask in list(_places(section)):
            for each in section.results:
                if found := each.accuracy(mask):
                    own = {"swept " * (key == "system") + key: each.swept.get(key, "") for key in swept}
                    figures = zip(("accuracy", "low", "high"), found[:3], strict=True)
                    own |= place | {name: round(value, 2) for name, value in figures} | vars(found.tally)
                    rows.append({"corpus": section.title, "system": each.family} | own)
    return rows


def comparison_rows(sections: Sequence[Section]) -> list[Row]:
    return [
        {"corpus": section.title, "system": one.name, "other": other.name}
        | place
        | {"difference": round(found.points, 2), "p": round(found.p_value, 4)}
        for section in sections
        for place, mask in _places(section)
        for one, other in combinations(section.overview, 2)
        if (found := one.against(other, mask))
    ]


def _places(section: Section) -> Iterator[tuple[Row, Any]]:
    cases = section.cases
    yield {"noise_set": "", "noise": "", "snr": "clean"}, cases.select(["clean"])
    levels: dict[object, Any] = {snr: [snr] for snr in cases.snrs if snr != "clean"}
    for name, noises in cases.noise_sets.items():
        for noise in [None, *noises] if noises else []:
            for level, snrs in (levels | {"average": section.pooled_snrs}).items():
                yield (
                    {"noise_set": name, "noise": noise or "", "snr": level},
                    cases.select(snrs, name, noise),
                )


def as_csv(rows: Sequence[Row]) -> bytes:
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([*map(_cell, row)] for row in [*rows[:1], *(row.values() for row in rows)])
    return content.getvalue().encode(
        "utf-8-sig", errors="replace"
    )  # without the mark, Excel garbles other scripts


def _cell(value: object) -> object:
    if isinstance(value, int | float):
        return int(value) if value % 1 == 0 else value
    return as_text_cell(str(value))


def transcripts(section: Section) -> Iterator[tuple[str, bytes]]:
    """Yield the reference and each system's hypotheses for each condition, in sclite's trn format."""
    cases, key = section.cases, section.cases.aligner.key
    conditions = distinct_file_names([each.label for each in cases.conditions])
    systems = distinct_file_names(["reference", *(f" {each.name}" for each in section.results)])
    texts: list[Sequence[tuple[str, ...] | None]] = [
        [case.recording.words for case in cases.all],
        *(each.heard for each in section.results),
    ]
    for condition in cases.conditions:
        places = np.flatnonzero(cases.select([condition.snr], condition.noise_set, condition.noise)).tolist()
        names = [case_name(cases.all[place]) for place in places]
        for folder, text in zip(systems.values(), texts, strict=True):
            if text[places[0]] is not None:
                lines = (
                    f"{' '.join(map(key, text[at] or ()))} ({name})\n"
                    for at, name in zip(places, names, strict=True)
                )
                yield f"{folder}/{conditions[condition.label]}.trn", "".join(lines).encode(errors="replace")


def figures(chapter: Chapter) -> Iterator[tuple[str, bytes]]:
    plots = [each for each in (*chapter.exhibits, *chapter.curves) if isinstance(each, Plot)]
    names = distinct_file_names([plot.title for plot in plots])
    return ((f"{names[plot.title]}.svg", plot.svg) for plot in plots)


def claim_tables(folder: Path, inputs: Sequence[Path], *, force: bool) -> dict[str, Output]:
    """Return the outputs at the top of the folder, by name."""
    files = {name: Output(folder / name, "table", partial(_is_headed, head)) for name, head in _HEADS.items()}
    files["report.html"] = report_output(folder / "report.html")
    claim_all(list(files.values()), inputs, force=force)
    return files


def _is_headed(head: str, file: Path) -> bool:
    content = head_of(file).removeprefix(codecs.BOM_UTF8)
    return not content or content.startswith(head.encode())


def write_folder(
    folder: Path, files: Iterable[tuple[str, bytes]], inputs: Sequence[Path], force: bool
) -> None:
    """What an earlier recipe wrote here goes, or it would pass for this one's. The user's own files stay."""
    make_folder(folder)
    ledger, contents = folder / ".written", dict(files)
    before = set(json.loads(read_sealed(ledger) or "[]"))
    present = [name for name in contents.keys() - before if (folder / name).exists()]
    claim_all([holding(folder / name, "result", contents[name]) for name in present], inputs, force=force)
    write_sealed(ledger, json.dumps(sorted({*before, *contents})).encode())
    for name, content in contents.items():
        if not (file := folder / name).is_file() or file.read_bytes() != content:
            make_folder(file.parent)
            write_atomically(file, content)
    stale = before - contents.keys()
    for file in [each for each in folder.rglob("*") if each.relative_to(folder).as_posix() in stale]:
        file.unlink()
    write_sealed(ledger, json.dumps(list(contents)).encode())


def in_folders(folders: Mapping[str, Iterable[tuple[str, bytes]]]) -> Iterator[tuple[str, bytes]]:
    names = distinct_file_names(list(folders))
    return (
        (f"{names[folder]}/{name}", content) for folder, files in folders.items() for name, content in files
    )
