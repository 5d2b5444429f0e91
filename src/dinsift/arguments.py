"""The public functions check their arguments against their own type annotations."""

import inspect
import math
import numbers
import os
import reprlib
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, reduce, wraps
from operator import or_
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypeAliasType,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from dinsift.errors import DinsiftError, SettingsError
from dinsift.files import describe_with_name

_DESCRIPTIONS = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    os.PathLike: "a path",
    Callable: "a function",
    Mapping: "a dict",
}
_LISTS = (Iterable, Sequence, tuple)


class _MismatchError(Exception):
    pass


def checked[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a wrong argument raise `SettingsError`, and a failure of the system raise `DinsiftError`.

    NumPy's numbers become Python's, and any iterable becomes a list. `Annotated` types are left to the function.
    """
    return _checking(function, function)


def checked_fields[Class: type](cls: Class) -> Class:
    """Do the same for the constructor of a dataclass."""
    cls.__init__ = _checking(cls.__init__, cls)  # type: ignore[misc]
    return cls


def _checking[Function: Callable[..., Any]](function: Function, annotated: Any) -> Function:
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)

    @wraps(function)
    def call(*positional: Any, **named: Any) -> Any:
        try:
            bound = signature.bind(*positional, **named)
        except TypeError as cause:
            known = ", ".join(name for name in signature.parameters if name not in ("self", "cls"))
            raise SettingsError(f"{annotated.__name__}: {cause}; it takes {known}") from None
        for name, value in bound.arguments.items():
            hint = _hints(annotated).get(name, Any)
            try:
                bound.arguments[name] = _conformed(value, hint)
            except _MismatchError:
                raise SettingsError(f"{name} must be {_describe(hint)}, not {reprlib.repr(value)}") from None
        try:
            return function(*bound.args, **bound.kwargs)
        except OSError as cause:
            if cause.errno is None:  # the caller's own, from a progress function
                raise
            raise DinsiftError(describe_with_name(cause)) from cause

    return cast(Function, call)


@cache
def _hints(annotated: Any) -> dict[str, Any]:
    """They are resolved at the first call, when the classes that they name exist."""
    return get_type_hints(annotated, include_extras=True)


def _split_hint(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """Return the origin and the arguments of `hint`, with aliases resolved and nested unions flattened."""
    hint = _resolve_aliases(hint)
    return get_origin(hint) or hint, get_args(hint)


def _resolve_aliases(hint: Any) -> Any:
    if isinstance(alias := get_origin(hint) or hint, TypeAliasType):
        return _resolve_aliases(alias.__value__)
    return reduce(or_, map(_resolve_aliases, get_args(hint))) if isinstance(hint, UnionType) else hint


def _conformed(value: Any, hint: Any) -> Any:
    kind, parts = _split_hint(hint)
    if kind in (Any, Annotated):
        return value
    if kind is UnionType:
        if isinstance(value, str | os.PathLike) and os.PathLike[str] in parts:
            return _path(value)
        for part in parts:
            with suppress(_MismatchError):
                return _conformed(value, part)
    elif kind is Literal:
        if isinstance(value, str) and value in parts:
            return value
    elif kind in (bool, int, float):
        return _number(value, kind)
    elif kind in _LISTS:
        if (
            isinstance(value, Iterable)
            and not isinstance(value, str | bytes)
            and getattr(value, "ndim", None) != 0
        ):
            return (tuple if kind is tuple else list)(_conformed(item, parts[0]) for item in value)
    elif isinstance(value, kind):
        if kind is Mapping:
            return {_conformed(key, parts[0]): _conformed(item, parts[1]) for key, item in value.items()}
        if hasattr(kind, "_fields"):
            return kind(*map(_conformed, value, _hints(kind).values(), strict=True))
        return value
    raise _MismatchError


def _path(value: Any) -> Any:
    try:
        if isinstance(name := os.fspath(value), str) and b"\0" not in os.fsencode(name):
            return value
    except UnicodeError:
        pass
    raise _MismatchError


def _number(value: Any, kind: type) -> Any:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    is_number = isinstance(value, numbers.Real)
    if is_number and abs(value) <= math.inf:  # NaN is not
        if kind is bool and value in (0, 1):
            return bool(value)
        if not isinstance(value, bool) and (kind is float or (kind is int and value % 1 == 0)):
            return value if isinstance(value, int) else kind(value)
    raise _MismatchError


def _describe(hint: Any) -> str:
    kind, parts = _split_hint(hint)
    if kind is UnionType:
        return " or ".join(
            _describe(part) for part in parts if part is not str or os.PathLike[str] not in parts
        )
    if kind is Literal:
        return " or ".join(parts)
    if kind is Annotated:
        return str(parts[1])
    if kind in _LISTS:
        return f"a list (each item {_describe(parts[0])})"
    return _DESCRIPTIONS.get(kind) or f"a {kind.__name__}"
