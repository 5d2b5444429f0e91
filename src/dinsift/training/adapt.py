"""A model is adapted to a few recordings, or to some noise."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from dinsift.arguments import checked
from dinsift.audio.mixing import noise_files, read_noises
from dinsift.augment.noise import store_noises
from dinsift.data.corpus.manifest import corpus_files
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Run
from dinsift.data.shards import Aligned, Shard, count_takes, read_shards
from dinsift.decoding.hmm.decoder import HmmDecoder
from dinsift.decoding.hmm.model import HmmModel
from dinsift.errors import ModelError, SettingsError
from dinsift.files import PathLike
from dinsift.grammar.grammar import Grammar, as_grammar
from dinsift.models.adaptation import Adaptation
from dinsift.models.encoder import added_words
from dinsift.models.fusion import with_partners_raised
from dinsift.parallel import Progress, no_progress
from dinsift.recognizer import Recognizer
from dinsift.settings import TrainingSettings
from dinsift.training.auto import LACK_OF_ENCODER
from dinsift.training.eigenlips import find_mouths, measure_mouths
from dinsift.training.new_face import with_new_face
from dinsift.training.pipeline import local_run, read_corpus, vocabulary_of
from dinsift.training.realignment import align_with
from dinsift.training.self_labelling import self_labelled, untranscribed
from dinsift.training.systems import AUTO
from dinsift.words import list_words

_log = logging.getLogger(__name__)


@checked
def adapt(
    recognizer: Recognizer,
    corpus: PathLike | None = None,
    *,
    system: str = AUTO,
    noise: PathLike | Iterable[PathLike] = (),
    grammar: PathLike | Grammar | None = None,
    seed: int = 0,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Recognizer:
    """Return a new recognizer that suits the corpus's speaker and the noise, and has any words that the old one
    lacks. They are learnt on the pretrained encoder, unless `system` names the model's own.

    A model that reads lips also learns a face from videos without transcripts.
    """
    model = recognizer.model
    if system not in (AUTO, model.system):
        raise SettingsError(
            f"an adapted model keeps its system, so it can be auto or {model.system}, and not {system}"
        )
    noises, own_grammar = read_noises(noise), as_grammar(grammar)
    if corpus is None and not noises:
        raise SettingsError("there is nothing to adapt to; give a corpus, or --noise")
    recordings, inputs = [], [*recognizer.inputs, *noise_files(noise)]
    if corpus is not None:
        if recognizer.reads_lips and (filmed := untranscribed(corpus)):
            listener = recognizer.with_grammar(own_grammar) if own_grammar else recognizer
            recordings = self_labelled(listener, filmed, skip_bad=skip_bad)
        else:
            active_grammar = own_grammar or model.grammar
            language = active_grammar.language if active_grammar else "en"
            filmed = recordings = read_corpus(corpus, None, model.states.words, language)
        inputs += corpus_files(corpus, filmed)
    added = sorted(model.states.unknown(vocabulary_of(recordings)))
    if own_grammar:
        own_grammar.check_words([*model.states.words, *added], "even with the corpus, the model")
    clean = model.training.get("condition") == "clean" and not noises
    settings = TrainingSettings(features=model.features, seed=seed, condition="clean" if clean else "multi")
    parts = _apart(model) if model.added or (added and system == AUTO and not model.eigenlips) else None
    with local_run(settings, jobs, len(recordings), progress) as run:
        shards, stored = read_shards(run, recordings, skip_bad=skip_bad), store_noises(run.folder, noises)
        if parts:
            adapted, learnt = _adapted_apart(run, *parts, recordings, shards, stored)
        else:
            adapted, learnt = _adapted(run, model, shards, vocabulary_of(recordings), stored)
    if added:
        _log.info("Added these words: %s", list_words(added))
    facts = {
        **{name: value for name, value in model.training.items() if name != "compared"},
        "adaptations": model.training.get("adaptations", 0) + 1,
        "recordings": model.training.get("recordings", 0) + len(learnt),
        "takes": dict(Counter(model.training.get("takes", {})) + count_takes(learnt)),
    }
    adapted = replace(adapted, grammar=own_grammar or _with_room_for(model, added), training=facts)
    return Recognizer(HmmDecoder(adapted), inputs)


def _apart(model: HmmModel) -> tuple[HmmModel, HmmModel] | None:
    try:
        return added_words.apart(model)
    except ModelError:
        _log.warning(LACK_OF_ENCODER)
        return None


def _adapted(
    run: Run, model: HmmModel, shards: Sequence[Shard], vocabulary: Sequence[str], noises: tuple[Path, ...]
) -> tuple[HmmModel, Sequence[Recording]]:
    """Also return the recordings that it learnt from."""
    if not (vocabulary or noises):
        return model, ()
    aligned = None
    if vocabulary:
        aligned = align_with(run, model, [each for each in shards if each.recordings[0].words], vocabulary)
        aligned = replace(aligned, negatives=[each for each in shards if not each.recordings[0].words])
        model = _with_their_face(run, model, aligned)
    adaptation = Adaptation(run, model, aligned, noises)
    model = replace(model, states=adaptation.states, scorer=adaptation.adapt(model.scorer))
    if adaptation.has_old_words:
        model = with_partners_raised(model)
    return model, aligned.recordings if aligned else ()


def _with_their_face(run: Run, model: HmmModel, aligned: Aligned) -> HmmModel:
    """Recordings of new words alone leave the old ones, and so the known face, as they were."""
    if not (eigenlips := model.eigenlips):
        return model
    scatters = find_mouths(run, aligned, added := sorted(model.states.unknown(aligned.takes)))
    if len(added) < len(aligned.takes):
        eigenlips = with_new_face(run, aligned, eigenlips, scatters)
    measure_mouths(run, aligned, eigenlips)
    return replace(model, eigenlips=eigenlips)


def _adapted_apart(
    run: Run,
    base: HmmModel,
    added: HmmModel,
    recordings: Sequence[Recording],
    shards: Sequence[Shard],
    noises: tuple[Path, ...],
) -> tuple[HmmModel, Sequence[Recording]]:
    """The base learns from the recordings that have only its own words, and the added words from the others."""
    models, learnt = list[HmmModel](), list[Recording]()
    for model in (base, added):
        own = {
            each
            for each in recordings
            if not each.words or bool(base.states.unknown(each.words)) == (model is added)
        }
        kept = [
            part
            for shard in shards
            if (part := shard.only(own, run.store(f"part{len(models)} {shard.number}")))
        ]
        adapted, used = _adapted(run, model, kept, vocabulary_of(own), noises)
        models.append(adapted)
        learnt += used
    return added_words.joined(*models), learnt


def _with_room_for(model: HmmModel, added: Sequence[str]) -> Grammar | None:
    if not (model.grammar and added):
        return model.grammar
    _log.info("The model's grammar now also allows each new word alone; --grammar replaces it")
    return model.grammar.or_one_of(added)
