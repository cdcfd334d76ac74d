"""Finds the parts of a recording's bytes, by docs/recording-format.md."""

import struct

# Byte offsets: of the file record's fields in the file, and of a chunk record's in its chunk.
VERSION, LAYOUT, FIRST_CHUNK, HORIZON = 26, 28, 32, 72
SEQUENCE, SIZE, CLOSED, CHUNK_RECORD_SIZE = 24, 32, 40, 48
EVENT = 4  # FXT's type of record


def word(data, offset):
    return struct.unpack_from("<Q", data, offset)[0]


def put_word(data, offset, value):
    struct.pack_into("<Q", data, offset, value)


def chunks_of(data):
    """The slices of a finished recording's chunks that are not void, in order of sequence."""
    found, start = [], word(data, FIRST_CHUNK)
    while start < len(data):
        found.append(slice(start, start + word(data, start + SIZE)))
        start = found[-1].stop
    numbered = {word(data, chunk.start + SEQUENCE): chunk for chunk in found}
    return [numbered[number] for number in sorted(numbered) if number]


def records_of(data):
    """All records in file order, as a reader that knows only FXT takes them."""
    start = 0
    while start < len(data):
        size = (word(data, start) >> 4 & 0xfff) * 8
        if not 0 < size <= len(data) - start:
            raise ValueError(f"the record at byte {start} has a wrong size")
        yield data[start:start + size]
        start += size


def count_fills(data):
    """The events that are as large as those of the scenarios' fill()."""
    return sum(record[0] & 0xf == EVENT and len(record) > 1000 for record in records_of(data))
