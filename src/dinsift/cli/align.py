from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import dinsift
from dinsift.cli import options
from dinsift.errors import AudioError, CorpusError, DinsiftError

if TYPE_CHECKING:
    from dinsift import Recognizer, Result
    from dinsift.data.corpus.recording import Recording


def align(
    corpus: Annotated[str, Argument(help="A manifest; or, with --text, one recording.")],
    text: Annotated[str | None, Option(metavar="WORDS", help="What was said in the one recording.")] = None,
    model: options.ModelOption = None,
    grammar: options.GrammarOption = None,
    words: options.WordsOption = None,
    language: options.LanguageOption = "en",
    spelling: options.SpellingOption = None,
    format_name: options.FormatOption = "ctm",
    out_dir: options.OutDirOption = None,
    force: options.ForceOption = False,
    raw: options.RawOption = None,
) -> None:
    """Find when each word of a known transcript was said."""
    from dinsift.cli.output import Batch
    from dinsift.data.corpus.manifest import corpus_files, read_manifest

    open_model = partial(options.open_model, model, grammar, words, language, spelling)
    if text is not None:
        recognizer = open_model(also=[text])
        output = Batch([corpus], format_name, out_dir, inputs=[corpus, *recognizer.inputs], force=force)
        output.write_all([recognizer.align(options.as_audio(corpus, raw), text)])
        return
    if raw:
        raise dinsift.SettingsError("--raw goes with --text; in a manifest, add a column headed raw")
    recordings = read_manifest(corpus, language)
    recognizer = open_model(also=(word for each in recordings for word in each.words))
    keeps_paths = format_name == "jsonl"
    output = Batch(
        [str(each.path) if keeps_paths and each.is_whole_file else each.name for each in recordings],
        format_name,
        out_dir,
        inputs=[*corpus_files(corpus, recordings), *recognizer.inputs],
        force=force,
        ids=[each.id if each.is_whole_file else each.name for each in recordings],
    )
    output.write_all(_align(recognizer, recording) for recording in recordings)


def _align(recognizer: Recognizer, recording: Recording) -> Result | DinsiftError:
    from dinsift.units import MIXING_RATE

    whole = recording.is_whole_file and not recording.stated_duration
    try:
        sound = (recording.raw or recording.path) if whole else recording.read(MIXING_RATE)
        video = None
        if recognizer.reads_lips:
            video = recording.video if whole else recording.mouths()
    except AudioError as failure:
        return failure
    try:
        return recognizer.align(sound, " ".join(recording.words), MIXING_RATE, video=video)
    except (AudioError, CorpusError) as failure:
        return recording.locate(failure)
