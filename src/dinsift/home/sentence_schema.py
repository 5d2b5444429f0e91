"""The schema of a hassil sentence file."""

import logging
from typing import Annotated, Any, Literal, Self

from hassil.util import is_template
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from dinsift.errors import GrammarError
from dinsift.home.templates import parse_template
from dinsift.home.yaml_loader import YamlDocument

_MESSAGES = {
    "list_type": "expected a list; write [a, b], or start each item's line with a dash",
    "string_type": "expected text; put each sentence in quotes",
    "model_type": "expected a mapping of keys to values",
    "dict_type": "expected a mapping of keys to values",
    "missing": "this key is missing",
}

_log = logging.getLogger(__name__)


def _convert_scalar_to_text(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


def _check_template(text: str) -> str:
    try:
        parse_template(text)
    except GrammarError as cause:
        raise ValueError(str(cause)) from cause
    return text


type Text = Annotated[str, BeforeValidator(_convert_scalar_to_text)]
type Template = Annotated[Text, AfterValidator(_check_template)]


class _Section(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def drop_empty_keys(cls, content: object) -> object:
        if isinstance(content, dict):
            return {key: value for key, value in content.items() if value is not None}
        return content


class _ListValue(_Section):
    text: Template = Field(alias="in")
    out: Any = None
    context: dict[str, Any] = {}
    metadata: Any = None

    @model_validator(mode="before")
    @classmethod
    def expand_scalar(cls, value: object) -> object:
        if isinstance(value, str | int | float):
            return {"in": value, "out": None if is_template(str(value)) else value}
        return value


class _Range(_Section):
    start: int = Field(alias="from")
    stop: int = Field(alias="to")
    step: int = Field(1, gt=0)
    type: Literal["number", "percentage", "temperature"] = "number"
    fractions: Literal["halves", "tenths"] | None = None
    multiplier: float | None = Field(None, allow_inf_nan=False)
    digits: bool = True
    words: bool = True
    words_language: str | None = None

    @model_validator(mode="after")
    def check_bounds(self) -> Self:
        if self.start > self.stop:
            raise ValueError(f"from must be at most to, got {self.start} and {self.stop}")
        if not (self.digits or self.words):
            raise ValueError("digits and words cannot both be false")
        return self


class _SlotList(_Section):
    values: list[_ListValue] | None = None
    range: _Range | None = None
    wildcard: bool = False

    @model_validator(mode="after")
    def check_kind(self) -> Self:
        if self.values is None and self.range is None and not self.wildcard:
            raise ValueError("a list needs values, range or wildcard: true")
        return self


class _Scope(_Section):
    lists: dict[str, _SlotList] = {}
    expansion_rules: dict[str, Template] = {}
    settings: dict[str, bool] = {}


class _Block(_Scope):
    sentences: list[Template]
    slots: dict[str, Any] = {}
    requires_context: dict[str, Any] = {}
    excludes_context: dict[str, Any] = {}
    name_domains: list[str] = []
    inferred_domain: str | None = None
    required_keywords: list[Text] = []
    response: Any = None
    metadata: Any = None


class _Intent(_Section):
    data: list[_Block]


class _SentenceFile(_Scope):
    language: str | None = None
    intents: dict[str, _Intent] = {}
    skip_words: list[Text] = []
    responses: Any = None


def validate_sentence_file(document: YamlDocument) -> dict[str, Any]:
    """Return the content in the form that hassil parses. An unknown key is ignored, as there, with a warning."""
    content = {} if document.content is None else document.content
    try:
        _SentenceFile.model_validate(content, extra="forbid")
    except ValidationError as cause:
        for error in cause.errors():
            if error["type"] != "extra_forbidden":
                raise GrammarError(_describe_error(document, error)) from None
            _log.warning(
                "%s: ignoring the unknown key %s", document.get_location(error["loc"]), error["loc"][-1]
            )
    return _SentenceFile.model_validate(content).model_dump(by_alias=True, exclude_unset=True)


def _describe_error(document: YamlDocument, error: ErrorDetails) -> str:
    key_path = ".".join(key for key in error["loc"] if isinstance(key, str)) or "the top level"
    message = _MESSAGES.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{document.get_location(error['loc'])}: {key_path}: {message}"
