"""Reads an Arrow stream whose columns are unions, as weft makes for WEFT_TYPE_EACH_VALUE."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p, py_object
from typing import Any

from ._library import message

NULL, INTEGER, REAL, TEXT, BLOB = range(5)
WORD_SIZE = 8
Release = CFUNCTYPE(None, c_void_p)


class Schema(ctypes.Structure):
    pass


class Array(ctypes.Structure):
    pass


class Stream(ctypes.Structure):
    _fields_ = [("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)),
                ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
                ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
                ("release", Release), ("private_data", c_void_p)]


Schema._fields_ = [("format", c_char_p), ("name", c_char_p), ("metadata", c_char_p),
                   ("flags", c_int64), ("n_children", c_int64),
                   ("children", POINTER(POINTER(Schema))), ("dictionary", c_void_p),
                   ("release", Release), ("private_data", c_void_p)]
Array._fields_ = [("length", c_int64), ("null_count", c_int64), ("offset", c_int64),
                  ("n_buffers", c_int64), ("n_children", c_int64), ("buffers", POINTER(c_void_p)),
                  ("children", POINTER(POINTER(Array))), ("dictionary", c_void_p),
                  ("release", Release), ("private_data", c_void_p)]

_stream_in = ctypes.PYFUNCTYPE(POINTER(Stream), py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi))


class Error(Exception):
    """A trace cannot be read, or a query has failed."""

    __module__ = "weft"


def _fill(capsule: object, getter: str, out: ctypes.Structure) -> None:
    stream = _stream_in(capsule, b"arrow_array_stream")
    if getattr(stream[0], getter)(stream, byref(out)) != 0:
        raise Error(message(stream[0].get_last_error(stream)))


def _words(array: Array, count: int) -> memoryview:
    return memoryview(ctypes.string_at(array.buffers[1], count * WORD_SIZE))


def _member(array: Array, kind: int) -> list[Any]:
    if kind == NULL:
        return [None] * int(array.length)
    if kind == INTEGER:
        return _words(array, array.length).cast("q").tolist()
    if kind == REAL:
        return _words(array, array.length).cast("d").tolist()
    ends = _words(array, array.length + 1).cast("q").tolist()
    content = bytes((ctypes.c_char * ends[-1]).from_address(array.buffers[2]))
    values = [content[start:end] for start, end in zip(ends, ends[1:])]
    if kind == BLOB:
        return values
    return [value.decode(errors="surrogateescape") for value in values]


def _values(union: Array) -> list[Any]:
    kinds = ctypes.string_at(union.buffers[0], union.length)
    members = {kind: _member(union.children[kind][0], kind) for kind in set(kinds)}
    if len(members) == 1:
        return members[kinds[0]]
    return [members[kind][row] for row, kind in enumerate(kinds)]


def column_names(capsule: object) -> tuple[str, ...]:
    schema = Schema()
    _fill(capsule, "get_schema", schema)
    try:
        return tuple(message(schema.children[i][0].name) for i in range(schema.n_children))
    finally:
        schema.release(byref(schema))


def rows(capsule: object) -> Iterator[tuple[Any, ...]]:
    while True:
        batch = Array()
        _fill(capsule, "get_next", batch)
        if not batch.release:
            return
        try:
            columns = [_values(batch.children[i][0]) for i in range(batch.n_children)]
        finally:
            batch.release(byref(batch))
        yield from zip(*columns)
