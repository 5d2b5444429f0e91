"""A recognizer is a decoder with the public interface around it."""

import io
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from dinsift.arguments import checked
from dinsift.audio.files import AudioFile
from dinsift.audio.mixing import noise_files, read_noises
from dinsift.audio.pipes import copied, is_pipe, opened_pipe
from dinsift.audio.samples import SampleConverter, Samples, as_bytes
from dinsift.audio.signatures import is_encoded
from dinsift.decoding.endpointing import Endpointing
from dinsift.decoding.fallback import LoadFallback, needs_fallback
from dinsift.decoding.hmm.decoder import HmmDecoder, hmm_model
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.protocol import Decoder
from dinsift.decoding.stream import Stream
from dinsift.errors import AudioError, CorpusError, ModelError, SettingsError
from dinsift.files import PathLike
from dinsift.grammar.grammar import Grammar, as_grammar, typed_grammar
from dinsift.jit import interpreted, is_first_job
from dinsift.models.file import (
    BUNDLED_MODEL,
    ModelParts,
    load_model,
    model_output,
    model_path,
    read_model_file,
    save_model,
)
from dinsift.models.sparse.model import with_exemplars, with_noise_atoms
from dinsift.models.whisper import download
from dinsift.result import MIN_CONFIDENCE, Result
from dinsift.settings import Solver
from dinsift.units import Floats, Seconds
from dinsift.video.mouths import Mouth, Video
from dinsift.video.reading import read_mouths
from dinsift.words import language_code, list_words, split_words, unknown_words

if TYPE_CHECKING:
    from dinsift.models.whisper.decoder import WhisperDecoder

type AudioInput = PathLike | Samples
type VideoInput = PathLike | Video | Iterable[Mouth]
"""Video is given as a file, or as mouths that are already cut out."""

_BUNDLED_WORDS = ("zero", "oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class Recognizer:
    """It never changes once made, so one recognizer serves any number of threads."""

    @checked
    def __init__(
        self, decoder: Decoder, inputs: Iterable[PathLike] = (), load_fallback: LoadFallback | None = None
    ) -> None:
        """`inputs` are the files that it was made from. No result is ever written over them.

        `load_fallback` gives the decoder for a later grammar, wake word or transcript with words that `decoder` lacks.
        """
        self._load_fallback = load_fallback
        self.decoder = decoder
        self.words = decoder.words
        self.reads_lips = decoder.reads_lips
        grammar_files = decoder.grammar.files if decoder.grammar else ()
        self.inputs = (*(Path(path).absolute() for path in inputs), *grammar_files)

    @property
    def model(self) -> HmmModel:
        return hmm_model(self.decoder)

    @checked
    def with_grammar(self, grammar: PathLike | Grammar | None) -> Recognizer:
        """Return the same model under another grammar. `None` allows any sequence of its words."""
        compiled_grammar = as_grammar(grammar, self.decoder.language)
        if compiled_grammar and self._load_fallback and needs_fallback(self.decoder, compiled_grammar):
            return Recognizer(self._load_fallback(compiled_grammar), self.inputs)
        return Recognizer(self.decoder.with_grammar(compiled_grammar), self.inputs, self._load_fallback)

    @checked
    def with_language(self, language: str) -> Recognizer:
        """Return the same typed words in another `language`. A trained model has none, and is returned as it is."""
        if not self.decoder.has_open_vocabulary or language_code(language) == self.decoder.language:
            return self
        return Recognizer(cast("WhisperDecoder", self.decoder).with_language(language), self.inputs)

    @checked
    def with_noise(self, noise: PathLike | Iterable[PathLike]) -> Recognizer:
        """Return the same model with exemplars of more noise, from files or directories. Nothing is trained."""
        model = with_noise_atoms(self.model, [source.samples for source in read_noises(noise)])
        return Recognizer(HmmDecoder(model), [*self.inputs, *noise_files(noise)])

    @checked
    def with_solver(self, solver: Solver) -> Recognizer:
        """Return the same model with the `plain` NMF solver, which is slower than real time, or the `tuned` one."""
        return Recognizer(HmmDecoder(with_exemplars(self.model, solver=solver)), self.inputs)

    def warmed_up(self) -> Recognizer:
        """Compile its loops, so that the first live utterance does not wait for them."""
        if self.words:
            is_first_job()  # so that this one is not interpreted
            self.transcribe(BUNDLED_MODEL.with_name("demo.flac"))
        return self

    @checked
    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model. An earlier model at `path` is kept as a numbered backup, even the one that was loaded.

        `force` replaces any other file too, and keeps no backup.
        """
        output = model_output(path)
        output.claim(() if output.is_ours(output.path) else self.inputs, force=force)
        save_model(get_model_parts(self.decoder), path, keep_backup=not force)

    @checked
    def stream(
        self,
        sample_rate: float,
        *,
        reject: bool = True,
        min_confidence: float = MIN_CONFIDENCE,
        n_best: int = 1,
        wake: str | None = None,
        gate_db: float | None = None,
        endpointing: Endpointing | None = None,
    ) -> Stream:
        """With `wake`, only what follows that word counts. A voice `gate_db` below the user's is ignored."""
        decoder = self._select_decoder_for_wake(wake)
        return Stream(
            decoder,
            sample_rate,
            None,
            reject=reject,
            min_confidence=min_confidence,
            n_best=n_best,
            wake=wake,
            gate_db=gate_db,
            endpointing=endpointing,
            load_fallback=self._load_fallback if decoder is self.decoder else None,
        )

    @checked
    def transcribe(
        self,
        sound: AudioInput,
        sample_rate: float | None = None,
        *,
        video: VideoInput | None = None,
        reject: bool = True,
        min_confidence: float = MIN_CONFIDENCE,
        n_best: int = 1,
        wake: str | None = None,
        gate_db: float | None = None,
        endpointing: Endpointing | None = None,
        longest: Seconds = math.inf,
    ) -> Result:
        """Without `reject`, every utterance gives its best guess. `n_best` fills in its `alternatives`.

        A model that reads lips takes them from `video`, or else from the same file as the sound.
        """
        decoder = self._select_decoder_for_wake(wake)
        with (
            _open_input(sound, sample_rate, video, longest) as (blocks, rate, mouths, notes, seconds),
            interpreted() if is_first_job() and seconds < decoder.interpretable_seconds else nullcontext(),
        ):
            stream = Stream(
                decoder,
                rate,
                mouths,
                reject=reject,
                min_confidence=min_confidence,
                n_best=n_best,
                wake=wake,
                gate_db=gate_db,
                endpointing=endpointing,
            )
            utterances = tuple(stream.accept_all(blocks))
        return Result(utterances, stream.duration, (*notes, *stream.notes, *self._get_video_notes(video)))

    @checked
    def align(
        self,
        sound: AudioInput,
        text: str,
        sample_rate: float | None = None,
        *,
        video: VideoInput | None = None,
    ) -> Result:
        """Find when each word of `text` was said. A word's confidence is its share against all other words."""
        words = split_words(text, self.decoder.language)
        decoder = self._select_decoder(words)
        if not decoder.has_open_vocabulary and (unknown := unknown_words(words, self.words)):
            raise CorpusError(f"the model lacks these words: {list_words(unknown)}")
        with _open_input(sound, sample_rate, video) as (blocks, rate, mouths, notes, _):
            result = decoder.align(words, blocks, rate, mouths)
        return replace(result, notes=(*notes, *result.notes, *self._get_video_notes(video)))

    def _select_decoder(self, words: Iterable[str]) -> Decoder:
        """Return the fallback decoder, if there is one and this one lacks any of `words`."""
        if self._load_fallback and unknown_words(words, self.words):
            return self._load_fallback(self.decoder.grammar)
        return self.decoder

    def _select_decoder_for_wake(self, wake: str | None) -> Decoder:
        """The fallback decoder cannot recognise anything without a grammar."""
        return self._select_decoder(split_words(wake) if wake and self.decoder.grammar else ())

    def _get_video_notes(self, video: VideoInput | None) -> tuple[str, ...]:
        if not video or self.reads_lips:
            return ()
        return (f"the video was ignored, as the {self.decoder.system} model does not read lips",)


@checked
def load(
    model: PathLike | None = None,
    *,
    grammar: PathLike | Grammar | None = None,
    words: str | Iterable[str] | None = None,
    language: str = "en",
    spellings: Mapping[str, str | Iterable[str]] | None = None,
    taught: PathLike | None = None,
) -> Recognizer:
    """Open a model file, or a pretrained model by its name or directory.

    A `grammar`, or a list of `words` and phrases, replaces the stored one. Without a `model`, the bundled English
    digits are used if they will do, and otherwise the default pretrained model, which is downloaded once.
    `taught` is a model file that knows some of the typed words by their sound.
    """
    trained_model = None
    typed_words = None
    if model is not None and not download.is_pretrained(model):
        if download.get_model_name(model).startswith("whisper") and not Path(model).exists():
            raise ModelError(f"{model}: not found; the pretrained models are {', '.join(download.REVISIONS)}")
        trained_model, typed_words = read_model_file(model_path(model))
    if typed_words and language == "en":  # English is only the default
        language = typed_words.language
    compiled_grammar = typed_grammar(grammar, words, language)
    inputs = [model_path(model)] if trained_model or typed_words else []
    if typed_words:
        model = typed_words.pretrained_model
        if not download.is_pretrained(model):
            raise ModelError(f"{inputs[0]}: its pretrained model {model} was not found")
        compiled_grammar = compiled_grammar or as_grammar(typed_words.grammar, language)
        spellings = {**typed_words.spellings, **(spellings or {})}
    elif trained_model:
        if taught:
            raise SettingsError(
                f"taught words join typed ones; to add words to {model}, use  dinsift train --from"
            )
        return Recognizer(_create_hmm_decoder(trained_model, compiled_grammar, language), inputs)
    if model is None:
        grammar_words = compiled_grammar.automaton.words if compiled_grammar else ()
        model = download.DEFAULT_MODEL if taught else default_model(grammar_words, language)
    if model == BUNDLED_MODEL:
        load_fallback = partial(
            _load_pretrained_decoder, download.DEFAULT_MODEL, language=language, spellings=spellings
        )
        return Recognizer(
            _create_hmm_decoder(load_model(model), compiled_grammar, language), [model], load_fallback
        )
    if taught:
        trained_model = _load_taught_model(model_path(taught), compiled_grammar)
        inputs.insert(0, model_path(taught))
    return load_pretrained(model, compiled_grammar, language, spellings, trained_model, inputs)


def load_pretrained(
    model: PathLike,
    grammar: Grammar | None,
    language: str,
    spellings: Mapping[str, str | Iterable[str]] | None,
    taught_model: HmmModel | None,
    inputs: Iterable[PathLike],
) -> Recognizer:
    """Open a pretrained model. `inputs` are the recognizer's input files, other than that model's."""
    directory = download.model_folder(model)
    decoder = _load_pretrained_decoder(model, grammar, language, spellings, taught_model)
    return Recognizer(decoder, [*(directory / name for name in download.FILES), *inputs])


def get_model_parts(decoder: Decoder) -> ModelParts:
    """Return what a model file must contain to reproduce `decoder`."""
    if decoder.has_open_vocabulary:
        return cast("WhisperDecoder", decoder).get_model_parts()
    return ModelParts(hmm_model(decoder))


def _create_hmm_decoder(model: HmmModel, grammar: Grammar | None, language: str) -> HmmDecoder:
    return HmmDecoder(replace(model, grammar=grammar) if grammar else model, language)


def _load_pretrained_decoder(
    model: PathLike,
    grammar: Grammar | None,
    language: str,
    spellings: Mapping[str, str | Iterable[str]] | None,
    taught_model: HmmModel | None = None,
) -> Decoder:
    from dinsift.models.whisper.decoder import WhisperDecoder  # ONNX Runtime is slow to import

    directory = download.model_folder(model)
    return WhisperDecoder(
        Path(model).absolute().name, directory, grammar, language, spellings or {}, taught_model
    )


def _load_taught_model(path: Path, grammar: Grammar | None) -> HmmModel:
    if not (model := read_model_file(path).trained_model):
        raise SettingsError(f"{path}: it has only typed words, and taught requires trained ones")
    if grammar and model.states.unknown(grammar.automaton.words) == grammar.automaton.words:
        raise SettingsError(
            f"{path}: none of its words is among the typed ones. It has: {list_words(model.states.words)}"
        )
    return model


def default_model(words: Iterable[str], language: str) -> PathLike:
    is_digits = language_code(language) == "en" and not unknown_words(words, _BUNDLED_WORDS)
    return BUNDLED_MODEL if is_digits else download.DEFAULT_MODEL


class _Input(NamedTuple):
    blocks: Iterable[Floats]
    sample_rate: float
    mouths: Iterable[Mouth]
    notes: Iterable[str] = ()
    """These are complete once the blocks have been read."""
    duration: Seconds = math.inf
    """It is infinite where it is not known beforehand."""


@contextmanager
def _open_input(
    sound: AudioInput, sample_rate: float | None, video: VideoInput | None, longest: Seconds = math.inf
) -> Iterator[_Input]:
    uses_embedded_video = video is None
    with ExitStack() as stack:
        source: PathLike | tuple[Iterable[Floats], float]
        if isinstance(sound, str | os.PathLike):
            uses_embedded_video |= isinstance(video, Video) and video.path == sound
            source = stack.enter_context(opened_pipe(sound)) if is_pipe(sound) else sound
        elif (data := as_bytes(sound)) and is_encoded(data):
            source = stack.enter_context(copied(io.BytesIO(data), "the bytes"))
        elif sample_rate is None:
            raise AudioError("samples need their rate, as in transcribe(samples, sample_rate=16000)")
        else:
            source = [SampleConverter(sample_rate).push(sound)], sample_rate
        if isinstance(source, tuple):
            yield _Input(source[0], source[1], _read_mouths(None if uses_embedded_video else video))
            return
        if uses_embedded_video:
            video = Video(source, isinstance(video, Video) and video.mouth_only)
        file = stack.enter_context(AudioFile(source))
        yield _Input(file.blocks(longest), file.sample_rate, _read_mouths(video), file.notes, file.duration)


def _read_mouths(video: VideoInput | None) -> Iterable[Mouth]:
    if isinstance(video, str | os.PathLike):
        return read_mouths(Video(video))
    return read_mouths(video) if isinstance(video, Video) else video or ()
