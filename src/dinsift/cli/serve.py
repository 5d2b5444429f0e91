from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import dinsift
from dinsift.cli import options
from dinsift.errors import needing_extra
from dinsift.result import MIN_CONFIDENCE
from dinsift.serve.settings import MEGABYTE, ServerSettings


def serve(
    model: options.ModelOption = None,
    grammar: options.GrammarOption = None,
    words: options.WordsOption = None,
    language: options.LanguageOption = "en",
    spelling: options.SpellingOption = None,
    taught: options.TaughtOption = None,
    sentences: Annotated[
        Path | None,
        Option(metavar="PATH", help="Home Assistant's sentence templates: a YAML file, or a directory."),
    ] = None,
    home_assistant: Annotated[
        str | None,
        Option(metavar="URL", help="Take its built-in sentences, with its devices, areas and floors."),
    ] = None,
    home_assistant_token: Annotated[
        str,
        Option(
            envvar="DINSIFT_HOME_ASSISTANT_TOKEN",
            metavar="TEXT",
            help="Other users can see options, so prefer the variable.",
        ),
    ] = "",
    home_assistant_ca: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Trust this PEM certificate: Home Assistant's self-signed one, or its CA."
        ),
    ] = None,
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="Let the web page record into this directory, and train.")
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a token.")
    ] = ServerSettings.host,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="For HTTP and WebSocket.")
    ] = ServerSettings.port,
    wyoming_host: Annotated[
        str, Option(metavar="ADDRESS", help="Wyoming has no token, so --host does not open it.")
    ] = ServerSettings.wyoming_host,
    wyoming_port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="Also serve Wyoming, usually on 10300.")
    ] = None,
    token: Annotated[
        str | None,
        Option(
            envvar="DINSIFT_TOKEN",
            metavar="TEXT",
            help="Other users can see options, so prefer the variable.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another accepted Host header. Repeatable.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(metavar="URL", help="Another accepted Origin header. Repeatable.")
    ] = None,
    wake: options.WakeOption = None,
    gate: options.GateOption = None,
    min_confidence: options.MinConfidenceOption = MIN_CONFIDENCE,
    endpoint: options.EndpointOption = None,
    workers: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Processes. By default one for each core, and one with --workspace."),
    ] = None,
    max_upload: Annotated[
        float, Option(max=2000, metavar="MB", help="For a file or one message.")
    ] = ServerSettings.upload_bytes / MEGABYTE,
    max_seconds: Annotated[
        float, Option(metavar="S", help="Of audio in a file or one message.")
    ] = ServerSettings.longest,
    max_connections: Annotated[
        int, Option(metavar="N", help="Over all protocols.")
    ] = ServerSettings.connections,
    idle_seconds: Annotated[
        float, Option(metavar="S", help="A client that is idle for longer is closed.")
    ] = ServerSettings.idle,
) -> None:
    """Serve a web page, and a model to clients of Vosk, of OpenAI's transcription API, and of Wyoming."""
    from loky import cpu_count  # respects a container's CPU quota

    if workspace and (workers or 1) > 1:
        raise dinsift.SettingsError("a workspace is served by one worker; leave out --workers")
    settings = ServerSettings(
        host=host,
        port=port,
        wyoming_host=wyoming_host,
        wyoming_port=wyoming_port,
        token=token,
        allowed_hosts=tuple(allow_host or ()),
        allowed_origins=tuple(origin.rstrip("/") for origin in allow_origin or ()),
        language=language,
        chooses_model=not (model or workspace),
        wake=wake,
        gate_db=gate,
        min_confidence=min_confidence,
        endpointing=options.endpointing(endpoint),
        upload_bytes=round(max_upload * MEGABYTE),
        longest=max_seconds,
        workers=workers or (1 if workspace else cpu_count()),
        connections=max_connections,
        idle=idle_seconds,
    )
    from dinsift.data.workspace.folder import Workspace
    from dinsift.models.file import BUNDLED_MODEL
    from dinsift.models.whisper.download import DEFAULT_MODEL, is_pretrained
    from dinsift.serve import server
    from dinsift.serve.workspace_model import ModelOptions, WorkspaceModel

    if (sentences or home_assistant) and (grammar or words or workspace):
        raise dinsift.SettingsError(
            "--sentences and --home-assistant cannot be combined with --grammar, --words or --workspace"
        )
    home_grammar = None
    grammar_updates = None
    if home_assistant:
        grammar_updates = _stream_home_grammars(
            home_assistant, home_assistant_token.strip(), home_assistant_ca, sentences, language
        )
        home_grammar = next(grammar_updates)
    elif sentences:
        with needing_extra("serve", "--sentences"):
            from dinsift.home.grammar_builder import build_file_grammar
        home_grammar = build_file_grammar(sentences, language)

    open_model = partial(
        options.open_model,
        grammar=home_grammar or grammar,
        words=words,
        language=language,
        spelling=spelling,
        taught=taught,
        wake=wake,
    )
    workspace_model = None
    if workspace:
        model_options = ModelOptions(
            language=language,
            pretrained_model=model if is_pretrained(model) else None,
            grammar=options.read_grammar(grammar, words, language),
            spellings=options.parse_spellings(spelling or ()),
            wake=wake,
        )
        pinned_recognizer = open_model(model) if taught or (model and not is_pretrained(model)) else None
        workspace_model = WorkspaceModel(Workspace.open(workspace), model_options, pinned_recognizer)
        recognizer = workspace_model.initial_selection.recognizer
    else:
        recognizer = open_model(
            model or (DEFAULT_MODEL if home_grammar else None if grammar or words else BUNDLED_MODEL)
        )
    server.serve(recognizer, settings, workspace_model, grammar_updates)


def _stream_home_grammars(
    url: str, token: str, ca_file: Path | None, sentences_path: Path | None, language: str
) -> Iterator[dinsift.Grammar]:
    with needing_extra("serve", "--home-assistant"):
        from dinsift.home.client import ConnectionSettings
        from dinsift.home.entity_sync import stream_grammars
        from dinsift.home.grammar_builder import HomeGrammarBuilder

    return stream_grammars(
        ConnectionSettings(url, token, ca_file), HomeGrammarBuilder(language, sentences_path)
    )
