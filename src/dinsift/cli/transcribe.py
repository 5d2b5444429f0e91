from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import dinsift
from dinsift.cli import options
from dinsift.errors import AudioError
from dinsift.files import PathLike
from dinsift.parallel import in_chunks, local_workers
from dinsift.result import MIN_CONFIDENCE

if TYPE_CHECKING:
    from dinsift import Result

_MOST_FILES_A_CHUNK = 32


def transcribe(
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Recordings, at any rate and channel count. - is standard input."),
    ],
    model: options.ModelOption = None,
    grammar: options.GrammarOption = None,
    words: options.WordsOption = None,
    language: options.LanguageOption = "en",
    spelling: options.SpellingOption = None,
    taught: options.TaughtOption = None,
    format_name: options.FormatOption = "text",
    out_dir: options.OutDirOption = None,
    force: options.ForceOption = False,
    raw: options.RawOption = None,
    reject: options.RejectOption = True,
    n_best: Annotated[int, Option(min=1, metavar="N", help="List this many alternatives, in jsonl.")] = 1,
    wake: options.WakeOption = None,
    gate: options.GateOption = None,
    min_confidence: options.MinConfidenceOption = MIN_CONFIDENCE,
    endpoint: options.EndpointOption = None,
    jobs: Annotated[int, Option("--jobs", "-j", min=1, metavar="N", help="Processes to use.")] = 1,
    video: Annotated[
        Path | None,
        Option(metavar="FILE", help="The video of one recording whose sound is a file of its own."),
    ] = None,
    mouth_only: options.MouthOnlyOption = False,
    known_noise: options.KnownNoiseOption = None,
    solver: options.SolverOption = None,
) -> None:
    """Write down the words in recordings."""
    from dinsift.cli.output import Batch

    if n_best > 1 and format_name != "jsonl":
        raise dinsift.SettingsError("only jsonl lists alternatives; add --format jsonl")
    recognizer = options.open_model(
        model,
        grammar,
        words,
        language,
        spelling,
        taught,
        wake=wake,
        known_noise=known_noise,
        solver=solver,
    )
    if video and len(files) > 1:
        raise dinsift.SettingsError("--video goes with one recording")
    if video or mouth_only:
        from dinsift.decoding.protocol import check_reads_lips

        check_reads_lips(recognizer.decoder)
    transcribe_file = partial(
        recognizer.transcribe,
        reject=reject,
        n_best=n_best,
        wake=wake,
        gate_db=gate,
        min_confidence=min_confidence,
        endpointing=options.endpointing(endpoint),
    )
    transcribe_all = partial(_transcribe_all, transcribe_file, recognizer.reads_lips, video, mouth_only)
    if "-" in files:  # other processes do not share our standard input
        jobs = 1
    output = Batch(
        files, format_name, out_dir, inputs=[*files, *recognizer.inputs, *filter(None, [video])], force=force
    )
    sources = [options.as_audio(file, raw) for file in files]
    chunks = in_chunks(sources, 1 if jobs == 1 else min(len(files) // (4 * jobs), _MOST_FILES_A_CHUNK))
    with local_workers(jobs, len(chunks)) as workers:
        output.write_all(chain.from_iterable(workers.map(transcribe_all, chunks)))


def _transcribe_all(
    transcribe: Callable[..., Result],
    reads_lips: bool,
    video: Path | None,
    mouth_only: bool,
    files: Sequence[PathLike],
) -> list[Result | AudioError]:
    outcomes: list[Result | AudioError] = []
    for file in files:
        try:
            lip_video = dinsift.Video(video or file, mouth_only) if reads_lips else None
            outcomes.append(transcribe(file, video=lip_video))
        except AudioError as failure:
            outcomes.append(failure)
    return outcomes
