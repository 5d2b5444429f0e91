"""Recursion on the heap, for expressions that nest deeper than Python's recursion limit."""

from collections.abc import Generator
from typing import Any

type Call[Result] = Generator[Call[Any], Any, Result]
"""A call of a recursive function, which yields each nested call and is sent its result."""


def run_call[Result](call: Call[Result]) -> Result:
    stack: list[Call[Any]] = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as stop:
            stack.pop()
            result = stop.value
    final_result: Result = result
    return final_result
