"""Keyword arguments from the library's tables of options, which check their values."""

import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from . import _base

F = TypeVar("F", bound=Callable[..., Any])
Option = Mapping[str, Any]  # As py_describe() gives it.


class Keywords:
    """The options that a function takes, with underscores for their dashes unless `renamed`."""

    def __init__(self, options: Iterable[Option], renamed: Mapping[str, str] | None = None) -> None:
        spelled = {option["name"].replace("-", "_"): option for option in options}
        self.renamed = renamed or {}
        self.options = {self.renamed.get(name, name): option for name, option in spelled.items()}

    def reworded(self, error: ValueError) -> ValueError:
        """An error of the library's, with the renamed keywords."""
        return ValueError(
            re.sub(r"\w+", lambda word: self.renamed.get(word[0], word[0]), str(error))
        )

    def words(self, function: str, given: Mapping[str, object]) -> list[bytes]:
        """Each name and value in turn. None stands for leaving a keyword out."""
        words = []
        for keyword, value in given.items():
            if keyword not in self.options:
                raise TypeError(self._refusal(function, keyword))
            option = self.options[keyword]
            several = option["repeats"] and is_sequence(value)
            for one in [] if value is None else value if several else [value]:  # type: ignore[attr-defined]
                words += [option["name"].encode(), os.fsencode(text_of(option, keyword, one))]
        return words

    def _refusal(self, function: str, keyword: str) -> str:
        import difflib

        hints = difflib.get_close_matches(keyword, self.options, 1)
        hint = f". Did you mean {hints[0]!r}?" if hints else ""
        return f"{function}() got an unexpected keyword argument {keyword!r}{hint}"

    def document(self, function: F) -> F:
        """Puts the keywords into a signature and a docstring, for help() and completion."""
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        names = [name for name in self.options if name not in signature.parameters]
        kind = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, kind, default=None) for name in names]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        entries = [entry_of(name, self.options[name]) for name in names]
        heading = "\n\nOther Parameters\n----------------\n"
        function.__doc__ = inspect.cleandoc(function.__doc__ or "") + heading + "\n".join(entries)
        return function


def is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or isinstance(value, np.ndarray) and value.ndim == 1


def text_of(option: Option, keyword: str, value: Any) -> str | bytes:
    kind = option["kind"]
    if kind == "path":
        if not isinstance(value, _base.PATH_TYPES):
            raise TypeError(f"{keyword} must be a path, not {type(value).__name__}")
        return os.fspath(value)
    if kind == "flag":
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{keyword} must be True or False, not {type(value).__name__}")
        return "true" if value else "false"
    if isinstance(value, str):
        return value
    if kind == "choice":
        raise TypeError(f"{keyword} must be a string, not {type(value).__name__}")
    items = value if kind in ("numbers", "text") and is_sequence(value) else [value]
    return ",".join(
        item if isinstance(item, str) else repr(_base.real(item, keyword)).removesuffix(".0")
        for item in items
    )


def entry_of(keyword: str, option: Option) -> str:
    types = {"flag": "bool", "int": "int", "real": "float", "path": "path"}
    kind = types.get(option["kind"]) or str(option["value"])
    if option["kind"] == "choice":
        kind = "{" + ", ".join(map(repr, kind.split("|"))) + "}"
    kind += ", or a list of them" * option["repeats"]
    kind += f", default {option['default']}" if option["default"] else ""
    return f"{keyword} : {kind}\n" + textwrap.indent(textwrap.fill(option["help"] + "."), "    ")
