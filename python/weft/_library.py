"""The functions of <weft/read.h>, and calls of them that Ctrl-C can stop."""

from __future__ import annotations

import ctypes
import itertools
import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p, py_object
from pathlib import Path
from typing import Any

TYPE_EACH_COLUMN, TYPE_EACH_VALUE = range(2)
SECONDS_BETWEEN_CHECKS = 0.1  # a signal that another thread takes does not end a wait

_PATH = str(Path(__file__).with_name("libweft-python.so"))
_library = ctypes.CDLL(_PATH)


def _function(name: str, result: type | None, *arguments: type) -> Callable[..., Any]:
    function = _library[f"weft_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


trace_open = _function("trace_open", c_void_p, POINTER(c_char_p), POINTER(c_char_p), POINTER(c_int))
trace_error = _function("trace_error", c_char_p, c_void_p)
trace_problem = _function("trace_problem", c_char_p, c_void_p, c_size_t, POINTER(c_int))
trace_query = _function("trace_query", c_void_p, c_void_p, c_char_p, POINTER(c_int))
trace_table = _function("trace_table", c_void_p, c_void_p, c_char_p, POINTER(c_int))
trace_close = _function("trace_close", None, c_void_p)
result_error = _function("result_error", c_char_p, c_void_p)
result_remark = _function("result_remark", c_char_p, c_void_p, c_size_t)
result_close = _function("result_close", None, c_void_p)
result_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_int)(("weft_result_capsule", _library))


class Handle:
    """A pointer, which is closed when nothing refers to it, and so never during a call."""

    def __init__(self, pointer: int | None, close: Callable[[c_void_p], None]) -> None:
        self._as_parameter_ = c_void_p(pointer)
        weakref.finalize(self, close, self._as_parameter_).atexit = False


def c_string(text: bytes) -> bytes:
    if b"\0" in text:
        raise ValueError("embedded null byte")
    return text


def c_list(words: list[bytes]) -> ctypes.Array[c_char_p]:
    return (c_char_p * (len(words) + 1))(*map(c_string, words))


def message(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


def lines(line_at: Callable[[int], Any]) -> list[str]:
    return [message(line) for line in itertools.takewhile(bool, map(line_at, itertools.count()))]


def interruptibly(call: Callable[[c_int], Any], close: Callable[[c_void_p], None],
                  turn: AbstractContextManager[object]) -> Handle:
    """Python runs no handler of a signal during a call of C, so the call gets a thread. If the
    wait for it ends in an exception, the call is cancelled, and closes what it has made."""
    cancel = c_int(0)
    made: list[Handle] = []

    def run() -> None:
        with turn:
            made.append(Handle(call(cancel), close))

    thread = threading.Thread(target=run, name="weft", daemon=True)
    try:
        thread.start()
        while thread.is_alive():
            thread.join(SECONDS_BETWEEN_CHECKS)
    except BaseException:
        cancel.value = 1
        raise
    return made.pop()
