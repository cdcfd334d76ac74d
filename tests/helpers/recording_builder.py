"""Builds a recording in the stream layout, with chosen ids, from docs/recording-format.md."""

import fxt_builder as fxt

RESERVED = ("id", "parent", "root", "id_high", "parent_high", "root_high", "result")
VERBOSE, DEBUG, INFO, WARNING, ERROR, FATAL = range(1, 7)


def index_of(reserved):
    return 1 + RESERVED.index(reserved)


def recording(*records, version=1, dropped=0):
    file_record = fxt.blob("weft", fxt.words(1 | version << 16, 0, 0, 1, dropped, *[0] * 6))
    names = (fxt.string(index_of(name), f"weft.{name}") for name in RESERVED)
    return fxt.trace(file_record, *names, *records)


def id_arguments(**ids):
    args = {}
    for name, value in ids.items():
        if value is not None:
            args[index_of(name)] = fxt.uint64(value % 2**64)
        if value and value >> 64:
            args[index_of(f"{name}_high")] = fxt.uint64(value >> 64)
    return args


def span(name, start, end, number, *inside, parent=None, root=None, result=0, on=fxt.THREAD):
    """An `end` of None leaves it unfinished."""
    begin = fxt.begin(start, name, on=on, args=id_arguments(id=number, parent=parent, root=root))
    results = {index_of("result"): result} if result else {}
    return begin + b"".join(inside) + (b"" if end is None else fxt.end(end, on=on, args=results))


def log(ticks, message, span_id, level=INFO, on=fxt.THREAD):
    return fxt.lengthened(fxt.log(ticks, message, on), fxt.words(level, span_id))
