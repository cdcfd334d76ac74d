"""SQL over traces of any format that weft reads, for Python, pandas, Polars and DuckDB.

    for name, dur in weft.open("app.fxt").query("select name, dur from slice"):
        print(name, dur)
"""

from __future__ import annotations

import contextlib
import importlib
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from ctypes import c_int
from typing import Any, Literal, NamedTuple, Union

from . import _library, _rows
from ._rows import Error

__all__ = ["DamageWarning", "Error", "LossWarning", "Problem", "Result", "Trace", "TraceWarning",
           "TypeWarning", "open"]

_Path = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
_Value = Union[_Path, int]
_Severity = Literal["note", "loss", "damage"]


class TraceWarning(UserWarning):
    """The base of weft's warnings."""


class LossWarning(TraceWarning):
    """Something was not recorded, or cannot be kept."""


class DamageWarning(TraceWarning):
    """A part of a trace cannot be read. The rest is in the tables."""


class TypeWarning(TraceWarning):
    """A column's values have no type in common, so Arrow gets them as text or bytes."""


class Problem(NamedTuple):
    """A line that the program would write to stderr."""

    severity: _Severity
    message: str


_SEVERITIES: dict[int, _Severity] = {1: "note", 2: "loss", 3: "damage"}
_WARNINGS = {"loss": LossWarning, "damage": DamageWarning}


def _check(error: bytes | None) -> None:
    if error is not None:
        raise Error(_library.message(error))


class Result:
    """The rows of a query, which can be read any number of times: as tuples, or through Arrow."""

    def __init__(self, handle: _library.Handle) -> None:
        _check(_library.result_error(handle))
        self._handle = handle
        self._remarks = _library.lines(lambda index: _library.result_remark(handle, index))
        self.columns: tuple[str, ...] = _rows.column_names(self._values())

    def _values(self) -> object:
        return _library.result_capsule(self._handle, _library.TYPE_EACH_VALUE)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Each value is None, an int, a float, a str or bytes, as SQL has it."""
        return _rows.rows(self._values())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        for remark in self._remarks:
            warnings.warn(remark, TypeWarning, stacklevel=2)
        return _library.result_capsule(self._handle, _library.TYPE_EACH_COLUMN)

    def to_pandas(self) -> Any:
        """A DataFrame with Arrow's types, since NumPy's would round integers beside a NULL. It
        needs pandas and PyArrow."""
        pandas, pyarrow = map(importlib.import_module, ("pandas", "pyarrow"))
        return pyarrow.table(self).to_pandas(types_mapper=pandas.ArrowDtype)

    def __repr__(self) -> str:
        return f"<weft.Result: {', '.join(self.columns)}>"


class Trace:
    """What `open` gives. Threads may share it, and their queries take turns."""

    def __init__(self, handle: _library.Handle) -> None:
        _check(_library.trace_error(handle))
        self._handle: _library.Handle | None = handle
        self._turn = threading.Lock()
        self._process = os.getpid()
        self.problems: list[Problem] = []
        severity = c_int()
        while line := _library.trace_problem(handle, len(self.problems), severity):
            self.problems.append(Problem(_SEVERITIES[severity.value], _library.message(line)))

    def _ask(self, function: Callable[..., int | None], text: str) -> Result:
        handle, encoded = self._handle, _library.c_string(text.encode(errors="surrogateescape"))
        if handle is None:
            raise Error("the trace is closed")
        if self._process != os.getpid() and self._turn.locked():
            raise Error("the process was forked during a query; open the trace again")
        self._process = os.getpid()
        return Result(_library.interruptibly(lambda cancel: function(handle, encoded, cancel),
                                             _library.result_close, self._turn))

    def query(self, sql: str) -> Result:
        """Runs the statements, and gives the rows of the last that has columns."""
        return self._ask(_library.trace_query, sql)

    def table(self, name: str) -> Result:
        """A whole table or view. A stored one, such as "slice", goes to Arrow without SQLite."""
        return self._ask(_library.trace_table, name)

    def close(self) -> None:
        """Its results stay valid."""
        self._handle = None

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _words(name: str, given: _Value | Iterable[_Value] | None) -> Iterator[bytes]:
    if isinstance(given, (str, bytes, os.PathLike)):
        yield name.rstrip("_").encode() + b"=" + os.fsencode(given)
    elif isinstance(given, Iterable):
        words = [word for each in given for word in _words(name, each)]
        if not words:  # as a filter, it would select everything
            raise ValueError(f"{name} is empty")
        yield from words
    elif given is not None:
        yield from _words(name, str(given))


def open(*paths: _Path, **options: _Value | Iterable[_Value] | None) -> Trace:
    """Loads files, folders or archives as one trace, and warns of losses and damage.

    The options are those of `weft query`: from_="+2s", until, name, category, pid, tid, rules,
    symbols, jobs and so on. One that may be repeated takes a list.
    """
    files = _library.c_list([os.fsencode(path) for path in paths])
    words = _library.c_list([word for item in options.items() for word in _words(*item)])
    trace = Trace(_library.interruptibly(lambda cancel: _library.trace_open(files, words, cancel),
                                         _library.trace_close, contextlib.nullcontext()))
    for severity, message in trace.problems:
        if severity in _WARNINGS:
            warnings.warn(message, _WARNINGS[severity], stacklevel=2)
    return trace
