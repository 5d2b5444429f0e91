"""Formats the intent and rejection counts of an evaluation, for the terminal and the HTML report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from operator import add

from dinsift.data.conditions import Case, Condition, Snr, snr_label
from dinsift.evaluation.intents import IntentCounts
from dinsift.evaluation.rejection import RejectionCounts
from dinsift.evaluation.results import Evaluation
from dinsift.report.summary import Summary
from dinsift.report.tables import Cell, Table
from dinsift.result import Result

INTENT_HEADINGS = ("recordings", "understood %", "misunderstood", "wrong intents", "wrong slots")
REJECTION_HEADINGS = ("false rejects", "false accepts")
_MAX_LISTED_INTENT_ERRORS = 100


def format_intent_counts(counts: IntentCounts) -> list[str]:
    return [
        str(counts.labelled),
        f"{counts.understood_percent:.1f}",
        str(counts.misunderstood),
        str(counts.intent_errors),
        f"{counts.slot_errors}/{counts.slots}",
    ]


def format_rejection_counts(counts: RejectionCounts) -> list[str]:
    ratios = [(counts.false_rejects, counts.right), (counts.false_accepts, counts.strays)]
    return [f"{count}/{total}" if total else "-" for count, total in ratios]


def group_by_snr[Counts](counts: Mapping[Condition, Counts]) -> Iterator[tuple[str, str, Counts]]:
    """Yield `(SNR label, noise name, counts)` per condition, and a total for each SNR with several noises."""
    conditions_by_snr: dict[Snr, list[Condition]] = {}
    for condition in counts:
        conditions_by_snr.setdefault(condition.snr, []).append(condition)
    for snr, conditions in conditions_by_snr.items():
        for condition in conditions:
            yield snr_label(snr), condition.noise or "", counts[condition]
        if len(conditions) > 1:
            yield snr_label(snr), "(all)", reduce(add, (counts[condition] for condition in conditions))


def build_summary(
    evaluation: Evaluation,
    recording_count: int,
    intent_errors: Sequence[tuple[Case, Result]],
    warnings: Sequence[str],
) -> Summary:
    """`recording_count` includes unreadable recordings. `intent_errors` are the cases not understood."""
    tables = []
    if any(counts.labelled for counts in evaluation.intents.values()):
        tables.append(_build_table("Intents", INTENT_HEADINGS, evaluation.intents, format_intent_counts))
    if any(counts.right or counts.strays for counts in evaluation.verdicts.values()):
        tables.append(
            _build_table("Rejection", REJECTION_HEADINGS, evaluation.verdicts, format_rejection_counts)
        )
    if intent_errors:
        tables.append(_build_intent_error_table(intent_errors))
    return Summary(recording_count, evaluation.failures, warnings, tables)


def _build_table[Counts](
    caption: str,
    headings: Sequence[str],
    counts_by_condition: Mapping[Condition, Counts],
    format_counts: Callable[[Counts], list[str]],
) -> Table:
    rows = [
        (f"{snr} {noise}".strip(), [Cell(text) for text in format_counts(counts)])
        for snr, noise, counts in group_by_snr(counts_by_condition)
    ]
    return Table(f"{caption}, with rejection on", headings, rows)


def _build_intent_error_table(intent_errors: Sequence[tuple[Case, Result]]) -> Table:
    rows = []
    for case, result in intent_errors[:_MAX_LISTED_INTENT_ERRORS]:
        label = case.recording.label
        assert label is not None
        hypotheses = [
            _format_meaning(utterance.intent, utterance.values) if utterance.accepted else "(rejected)"
            for utterance in result.utterances
        ]
        cells = [
            Cell(case.condition.label),
            Cell(_format_meaning(label.intent, dict(label.slots or ()))),
            Cell("; ".join(hypotheses) or "(no speech)", " ".join(word.word for word in result.best_guess)),
        ]
        rows.append((case.recording.id or case.recording.path.name, cells))
    caption = f"Not understood: {len(intent_errors):,}"
    if len(rows) < len(intent_errors):
        caption += f", of which these are the first {len(rows)}"
    return Table(caption, ["condition", "expected", "recognised"], rows)


def _format_meaning(intent: str | None, slots: Mapping[str, object]) -> str:
    return " ".join([intent or "", *(f"{name}={value}" for name, value in slots.items())]).strip()
