// eventheader.h: the layout of an EventHeader event, as LinuxTracepoints' eventheader.h gives it.
//
//     u8 flags, u8 version, u16 id, u16 tag, u8 opcode, u8 level
//     extensions, each: u16 size, u16 kind, and its bytes
//     the fields' values
//
// Nothing is aligned. The extension with the metadata has the event's name, and then for each field
// its name, its encoding and perhaps its format.
#pragma once

enum { HEADER_POINTER_64 = 1, HEADER_LITTLE_ENDIAN = 2, HEADER_HAS_EXTENSIONS = 4 };
enum { OPCODE_START = 1, OPCODE_STOP = 2 };
enum { EXTENSION_METADATA = 1, EXTENSION_ACTIVITY = 2, EXTENSION_CHAINED = 0x8000 };

enum {
    ENCODING_VALUE8 = 2,
    ENCODING_VALUE64 = 5,
    ENCODING_STRING8 = 10,
    ENCODING_BINARY = 13,
    ENCODING_HAS_FORMAT = 0x80,
};

enum {
    FORMAT_DEFAULT = 0,
    FORMAT_UNSIGNED = 1,
    FORMAT_SIGNED = 2,
    FORMAT_HEX = 3,
    FORMAT_BOOLEAN = 7,
    FORMAT_FLOAT = 8,
};
