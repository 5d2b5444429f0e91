import json
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

from dinsift.cli import options
from dinsift.cli.console import print_table, tell
from dinsift.errors import AudioError
from dinsift.result import MIN_CONFIDENCE

if TYPE_CHECKING:
    from dinsift import Recognizer, Stream, Utterance
    from dinsift.audio.microphone import Microphone
    from dinsift.video.camera import Camera
    from dinsift.video.pictures import Image

_EARLY_BLOCKS = 6  # people start to speak as they press


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer has no options whose value may be left out."""
        given = zip(args, [*args[1:], "-"], strict=False)
        filled = ["--camera=0" if own == "--camera" and then.startswith("-") else own for own, then in given]
        return super().parse_args(ctx, filled)


def listen(
    model: options.ModelOption = None,
    grammar: options.GrammarOption = None,
    words: options.WordsOption = None,
    language: options.LanguageOption = "en",
    spelling: options.SpellingOption = None,
    taught: options.TaughtOption = None,
    device: options.DeviceOption = None,
    camera: Annotated[
        str | None,
        Option(
            metavar="[CAMERA]",
            help="Read lips too: from the first camera, another's number, or a video file.",
        ),
    ] = None,
    list_devices: Annotated[bool, Option("--list-devices", help="List the microphones, and stop.")] = False,
    push_to_talk: Annotated[
        bool, Option("--push-to-talk", help="Enter starts listening, and stops it.")
    ] = False,
    wake: options.WakeOption = None,
    gate: options.GateOption = None,
    min_confidence: options.MinConfidenceOption = MIN_CONFIDENCE,
    endpoint: options.EndpointOption = None,
    reject: options.RejectOption = True,
    as_json: Annotated[
        bool, Option("--json", help="Print words, times, confidence, intent and slots, as JSON Lines.")
    ] = False,
) -> None:
    """Print each utterance that the microphone hears, until Ctrl-C."""
    from dinsift.audio.microphone import list_microphones, open_microphone

    if list_devices:
        rows = [(str(number), name, "(default)" * default) for number, name, default in list_microphones()]
        print_table(rows or [("", "There is no microphone.", "")], "><<")
        return
    recognizer = options.open_model(model, grammar, words, language, spelling, taught, wake=wake).warmed_up()
    with _opened_camera(camera, recognizer) as pictures, open_microphone(device) as microphone:
        start = partial(
            recognizer.stream,
            microphone.sample_rate,
            reject=reject,
            wake=wake,
            gate_db=gate,
            min_confidence=min_confidence,
            endpointing=options.endpointing(endpoint),
        )
        _listen(microphone, pictures, start, push_to_talk, partial(_print, as_json))


def _opened_camera(name: str | None, recognizer: Recognizer) -> AbstractContextManager[Camera | None]:
    if name is None:
        return nullcontext()
    from dinsift.decoding.protocol import check_reads_lips

    check_reads_lips(recognizer.decoder)
    from dinsift.video.camera import open_camera

    return open_camera(name)


def _listen(
    microphone: Microphone,
    camera: Camera | None,
    start: Callable[[], Stream],
    push_to_talk: bool,
    give: Callable[[Iterable[Utterance]], None],
) -> None:
    from dinsift.cli.terminal import Keyboard, level_meter

    stream, talking, keyboard = start(), not push_to_talk, Keyboard() if push_to_talk else None
    waiting = deque([microphone.read()], maxlen=_EARLY_BLOCKS)
    samples, set_aside = len(waiting[0]), None
    tell(
        "Press Enter, speak, and press it again. Ctrl-C ends." if push_to_talk else "Listening. Ctrl-C ends."
    )
    try:
        with level_meter() as show, suppress(KeyboardInterrupt, EOFError):
            while True:
                waiting.append(block := microphone.read())
                samples += len(block)
                if camera:
                    heard = samples / microphone.sample_rate
                    pictures = camera.read(heard, microphone.heard_at)
                    unsent = sum(map(len, waiting)) / microphone.sample_rate
                    _give_pictures(stream, pictures if talking else (), heard - unsent - stream.duration)
                while talking and waiting:
                    give(utterances := stream.accept(waiting.popleft()))
                    if camera and utterances and set_aside != (set_aside := stream.lips_set_aside):
                        tell(_about_lips(set_aside))
                caption = stream.partial or (_about_lips(stream.lips_set_aside) if camera else "")
                show(block, caption if talking else "(press Enter to speak)")
                if keyboard and keyboard.line() is not None:
                    ended, stream, talking = stream, start(), not talking
                    give(ended.finish())
    except AudioError:  # the microphone has gone, but what it heard still counts
        give(stream.finish())
        raise
    give(stream.finish())


def _give_pictures(stream: Stream, pictures: Iterable[tuple[float, Image]], stream_start: float) -> None:
    """Times are rounded to the millisecond, as jitter in `stream_start` must not put pictures out of order."""
    for time, picture in pictures:
        stream.accept_picture(picture, round(time - stream_start, 3))


def _about_lips(set_aside: str | None) -> str:
    return f"the lips are set aside, as {set_aside}" if set_aside else "the lips are read"


def _print(as_json: bool, utterances: Iterable[Utterance]) -> None:
    from dinsift.formats import utterance_entry

    for each in utterances:
        if not each.accepted:
            tell(f"rejected: {each.rejection}")
        elif as_json:
            print(json.dumps(utterance_entry(each), ensure_ascii=False), flush=True)
        else:
            print(each.text, flush=True)
