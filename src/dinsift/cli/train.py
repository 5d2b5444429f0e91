import time
from dataclasses import fields
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import dinsift
from dinsift.cli.console import progress_display, tell
from dinsift.cli.options import ForceOption, GrammarOption, JobsOption, NoiseOption, SeedOption
from dinsift.features.settings import Energy, FeatureSettings, Normalisation
from dinsift.settings import (
    MOST_GAUSSIANS,
    Condition,
    Effort,
    Reduction,
    SparseSettings,
    SpliceKind,
    Table,
    TrainingSettings,
)

_SYSTEMS = (
    "auto, encoder, net, gmm, net+encoder, net+gmm, splice, sc or gmm+sc; with video, also lips, feature-fusion,"
    " decision-fusion, av-splice, av-splice+lips or net+av-splice+lips."
)


def train(
    context: Context,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    corpus: Annotated[
        Path | None,
        Argument(
            help="A manifest with the columns path, text and, if known, speaker. Or videos of a face, for --from."
        ),
    ] = None,
    base: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="MODEL",
            help="Adapt this model, or `bundled`, to the corpus or to --noise alone.",
        ),
    ] = None,
    system: Annotated[str, Option(metavar="NAME", help=_SYSTEMS)] = "auto",
    effort: Annotated[Effort, Option(help="More trains a larger network, for longer.")] = "normal",
    noise: NoiseOption = None,
    condition: Annotated[
        Condition, Option(help="Whether the HMMs and the network hear noisy speech.")
    ] = "multi",
    grammar: GrammarOption = None,
    false_rejects: Annotated[
        float, Option(metavar="PERCENT", help="The right answers that rejection may lose in quiet.")
    ] = TrainingSettings.false_rejects,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Leave out recordings that cannot be read.")] = False,
    force: ForceOption = False,
    gaussians: Annotated[
        int, Option(metavar="N", help=f"The most in a word's state, up to {MOST_GAUSSIANS}.")
    ] = TrainingSettings.gaussians,
    states_per_word: Annotated[
        int | None, Option(metavar="N", help="By default, by each word's length.")
    ] = None,
    sample_rate: Annotated[int, Option(metavar="HZ", help="8000 or 16000.")] = FeatureSettings.sample_rate,
    energy: Annotated[Energy, Option(help="The first cepstrum.")] = FeatureSettings.energy,
    normalisation: Annotated[Normalisation, Option(help="The CMVN.")] = FeatureSettings.normalisation,
    window: Annotated[
        int, Option(metavar="T", help="sc: the frames in an exemplar.")
    ] = SparseSettings.window,
    speech_atoms: Annotated[
        int, Option(metavar="N", help="sc: exemplars of speech.")
    ] = SparseSettings.speech_atoms,
    noise_atoms: Annotated[
        int, Option(metavar="N", help="sc: exemplars of noise.")
    ] = SparseSettings.noise_atoms,
    sparsity: Annotated[float | None, Option(metavar="X", help="sc: the L1 penalty on speech atoms.")] = None,
    own_noise: Annotated[
        bool, Option(help="sc: take noise atoms from each recording too.")
    ] = SparseSettings.own_noise,
    best_states: Annotated[int | None, Option(metavar="N", help="sc: cut the evidence to N states.")] = None,
    table: Annotated[Table, Option(help="sc: how labels map to states.")] = "trained",
    sc_weight: Annotated[
        float | None, Option(metavar="X", help="sc: the stream's weight. By default, tuned.")
    ] = None,
    splice: Annotated[SpliceKind, Option(help="splice: plain is the paper's.")] = "wide",
    regions: Annotated[int, Option(metavar="N", help="splice: the most regions.")] = TrainingSettings.regions,
    lip_deltas: Annotated[
        bool, Option(help="Give the lips' components deltas.")
    ] = FeatureSettings.lip_deltas,
    reduction: Annotated[Reduction, Option(help="feature-fusion: how to reach 39 dimensions.")] = "pca",
    sound_weight: Annotated[
        float | None, Option(metavar="X", help="decision-fusion: 0 to 1. By default, chosen.")
    ] = None,
) -> None:
    """Learn the words of a corpus. Without --noise, training makes noise of its own."""
    from dinsift.audio.mixing import noise_files
    from dinsift.data.corpus.manifest import corpus_files
    from dinsift.grammar.grammar import as_grammar
    from dinsift.models.file import model_output, model_path
    from dinsift.training.self_labelling import untranscribed

    started = time.monotonic()
    own_grammar = as_grammar(grammar)
    inputs = [*noise_files(noise or ()), *(own_grammar.files if own_grammar else ())]
    inputs += [model_path(base)] if base else []
    filmed = untranscribed(corpus) if base and corpus else []
    model_output(out).claim(
        chain(inputs, corpus_files(corpus, filmed or None) if corpus else ()), force=force
    )
    if base:
        _refuse_what_the_model_fixes(context)
        learn = partial(dinsift.adapt, dinsift.load(base), corpus, system=system)
    elif corpus is None:
        raise dinsift.SettingsError("name a corpus, as in  dinsift train corpus.tsv --out mine.dinsift")
    else:
        features = FeatureSettings(**_given(context, FeatureSettings))
        sparse = SparseSettings(**_given(context, SparseSettings), weight=sc_weight)
        settings = _given(context, TrainingSettings)
        learn = partial(dinsift.train, corpus, system=system, features=features, sparse=sparse, **settings)
    with progress_display() as progress:
        recognizer = learn(
            noise=noise or (), grammar=own_grammar, seed=seed, skip_bad=skip_bad, jobs=jobs, progress=progress
        )
    recognizer.save(out, force=force)
    model = recognizer.model
    tell(
        f"Wrote {out}: the system {model.system}, with {len(recognizer.words)} words"
        f" from {model.training['recordings']} recordings, in {time.monotonic() - started:.0f} s"
    )


def _given(context: Context, settings: type) -> dict[str, Any]:
    """Return the options that have the name of one of the settings' fields."""
    return {each.name: context.params[each.name] for each in fields(settings) if each.name in context.params}


def _refuse_what_the_model_fixes(context: Context) -> None:
    free = ("out", "corpus", "base", "system", "noise", "grammar", "seed", "jobs", "skip_bad", "force")
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name not in free and source and source.name == "COMMANDLINE":
            raise dinsift.SettingsError(
                f"--from keeps the model's own settings, so {option.opts[0]} cannot be given"
            )
