"""Derives the recognizer from a workspace. The page's download and code snippet derive from that recognizer."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dinsift.data.corpus.recording import Recording
from dinsift.data.workspace.folder import Workspace
from dinsift.decoding.hmm.decoder import HmmDecoder
from dinsift.decoding.hmm.model import HmmModel
from dinsift.errors import DinsiftError, ModelError
from dinsift.files import PathLike
from dinsift.grammar.grammar import Grammar
from dinsift.models.file import BUNDLED_MODEL, load_model
from dinsift.models.whisper.download import DEFAULT_MODEL, is_downloaded
from dinsift.recognizer import Recognizer, default_model, load, load_pretrained
from dinsift.serve.word_list import WordList, describe_untypeable_phrases, find_untypeable_phrases
from dinsift.words import split_words, unknown_words, word_key

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """The command-line options that apply to a workspace's recognizer."""

    language: str = "en"
    pretrained_model: PathLike | None = None
    grammar: Grammar | None = None
    """If set, it replaces the word list, which then only prompts for takes."""
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    wake: str | None = None


class WorkspaceInputs(NamedTuple):
    """Everything in a workspace that its recognizer depends on."""

    phrases: tuple[str, ...]
    language: str
    is_saved: bool
    """Whether `words.txt` exists. Otherwise `phrases` are only the transcripts of the takes."""
    taught_words: frozenset[str]
    """The words that still have a take that the model was trained on."""
    model_version: str | None


class Selection(NamedTuple):
    recognizer: Recognizer
    word_list: WordList | None = None
    """The phrases that `recognizer` accepts, or None if the word list does not define its grammar."""
    taught_phrases: Sequence[str] = ()
    problem: str | None = None
    """Why `recognizer` does not cover the whole word list."""
    is_downloadable: bool = True


class WorkspaceModel:
    def __init__(
        self, workspace: Workspace, options: ModelOptions, pinned_recognizer: Recognizer | None = None
    ) -> None:
        """`pinned_recognizer` is a trained model from the command line. It is used until the workspace is trained."""
        self.workspace = workspace
        self.options = options
        self._pinned_recognizer = pinned_recognizer
        self._trained_model: HmmModel | None = None
        self._trained_model_version: str | None = None
        self._load_error: str | None = None
        self.initial_inputs = self.read_inputs(workspace.takes())
        may_download = bool(options.pretrained_model or options.grammar)
        self.initial_selection = self.select_recognizer(self.initial_inputs, may_download=may_download)

    @property
    def is_model_damaged(self) -> bool:
        return self._load_error is not None

    def read_inputs(self, takes: Sequence[Recording]) -> WorkspaceInputs:
        record = self.workspace.training_record
        return WorkspaceInputs(
            tuple(self.workspace.read_word_list(takes)),
            self.workspace.read_language() or self.options.language,
            self.workspace.words.exists(),
            frozenset(word for take in record.filter_trained_takes(takes) for word in take.words),
            record.get_model_version(),
        )

    def select_recognizer(self, inputs: WorkspaceInputs, *, may_download: bool) -> Selection:
        """Return the recognizer for `inputs`. Only with `may_download` is a missing pretrained model downloaded."""
        if self._pinned_recognizer and inputs.model_version == self.initial_inputs.model_version:
            return Selection(self._pinned_recognizer, is_downloadable=False)
        selection = self._select_unpinned(inputs, self._load_trained_model(inputs), may_download)
        problems = [problem for problem in (self._load_error, selection.problem) if problem]
        for problem in problems:
            _log.warning("%s", problem)
        return selection._replace(problem=self.workspace.strip_directory(" ".join(problems)) or None)

    def _select_unpinned(
        self, inputs: WorkspaceInputs, trained_model: HmmModel | None, may_download: bool
    ) -> Selection:
        if (
            trained_model and not inputs.is_saved and not inputs.phrases
        ):  # the model was copied in without takes
            taught_model: HmmModel | None = trained_model
        else:
            taught_model = trained_model and _mask_untaught_words(trained_model, inputs.taught_words)
        vocabulary = taught_model.states.words if taught_model else ()
        taught_phrases = [
            phrase for phrase in inputs.phrases if not unknown_words(phrase.split(), vocabulary)
        ]
        if self.options.grammar:
            recognizer = self._build_recognizer(
                self.options.grammar, inputs.language, taught_model, may_download
            )
            return Selection(recognizer, None, taught_phrases)
        if taught_model and not inputs.is_saved and (taught_model.grammar or not inputs.phrases):
            return Selection(self._wrap_trained_model(taught_model), None, taught_phrases)
        if not inputs.phrases:
            return self._select_default(None)

        def select_phrases(phrases: Sequence[str], problem: str | None) -> Selection:
            # A trained model also decodes strings of single words, such as digits.
            is_repeated = not any(" " in phrase for phrase in inputs.phrases) and self._is_all_taught(
                " ".join(phrases).split(), inputs.language, taught_model
            )
            word_list = WordList(tuple(phrases), inputs.language, is_repeated)
            recognizer = self._build_recognizer(
                word_list.compile(), inputs.language, taught_model, may_download
            )
            return Selection(recognizer, word_list, taught_phrases, problem)

        phrases = list(inputs.phrases)
        problem = None
        if taught_phrases != phrases and (
            untypeable := find_untypeable_phrases(phrases, inputs.language, self.options.spellings)
        ):
            phrases = [phrase for phrase in phrases if phrase not in untypeable]
            problem = f"Some phrases are left out, because {describe_untypeable_phrases(untypeable)}."
        # If the typed phrases are unavailable, the taught ones still work.
        for candidate_phrases in filter(None, (phrases, taught_phrases)):
            try:
                return select_phrases(candidate_phrases, problem)
            except DinsiftError as error:
                problem = f"Typed words are not in use: {error.ui_message}."
        return self._select_default(problem)

    def _build_recognizer(
        self, grammar: Grammar, language: str, taught_model: HmmModel | None, may_download: bool
    ) -> Recognizer:
        """Use the taught model alone if it has all the words, and otherwise a pretrained model as well."""
        words = grammar.automaton.words
        if taught_model and self._is_all_taught(words, language, taught_model):
            return self._wrap_trained_model(replace(taught_model, grammar=grammar))
        if taught_model and taught_model.states.unknown(words) == words:
            taught_model = None
        model = self.options.pretrained_model or DEFAULT_MODEL
        if not (self.options.pretrained_model or taught_model):
            model = default_model([*words, *split_words(self.options.wake or "", language)], language)
        if model == BUNDLED_MODEL:
            return load(model, grammar=grammar, language=language)
        if model == DEFAULT_MODEL and not (may_download or is_downloaded(DEFAULT_MODEL)):
            raise ModelError(f"they need {DEFAULT_MODEL}", ui_remedy="press Save words to download it")
        inputs = [self.workspace.model] if taught_model else []
        return load_pretrained(model, grammar, language, self.options.spellings, taught_model, inputs)

    def _is_all_taught(self, words: Collection[str], language: str, taught_model: HmmModel | None) -> bool:
        required_words = [*words, *split_words(self.options.wake or "", language)]
        return taught_model is not None and not unknown_words(required_words, taught_model.states.words)

    def _wrap_trained_model(self, model: HmmModel) -> Recognizer:
        return Recognizer(HmmDecoder(model), [self.workspace.model])

    def _select_default(self, problem: str | None) -> Selection:
        recognizer = load(self.options.pretrained_model or BUNDLED_MODEL, language=self.options.language)
        return Selection(recognizer, problem=problem, is_downloadable=False)

    def _load_trained_model(self, inputs: WorkspaceInputs) -> HmmModel | None:
        """Read the model file only if it has changed."""
        if inputs.model_version != self._trained_model_version:
            self._trained_model_version = inputs.model_version
            self._trained_model = None
            self._load_error = None
            try:
                if inputs.model_version:
                    self._trained_model = load_model(self.workspace.model)
            except ModelError as error:
                self._load_error = f"{error.ui_message}."
        return self._trained_model


def _mask_untaught_words(model: HmmModel, taught_words: Collection[str]) -> HmmModel | None:
    """Rename the other words of `model`, so that no grammar matches them. Return None if no word is left.

    Their states stay, and still compete with the taught words in rejection.
    """
    taught_keys = set(map(word_key, taught_words))
    words = tuple(
        word if word_key(word) in taught_keys else f"<unused{index}>"
        for index, word in enumerate(model.states.words)
    )
    if words == model.states.words:
        return model
    if set(words).isdisjoint(model.states.words):
        return None
    return replace(model, states=replace(model.states, words=words), grammar=None)
