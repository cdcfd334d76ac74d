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
enum { OPCODE_START = 1, OPCODE_STOP };
enum { EXTENSION_INVALID, EXTENSION_METADATA, EXTENSION_ACTIVITY, EXTENSION_CHAINED = 0x8000 };

// The parts of the bytes that hold a field's encoding and its format.
enum {
    ENCODING_MASK = 0x1f,
    IS_CONSTANT_ARRAY = 0x20,
    IS_VARIABLE_ARRAY = 0x40,
    HAS_FORMAT = 0x80,
    FORMAT_MASK = 0x7f,
    HAS_TAG = 0x80,
};

enum field_encoding {
    ENCODING_STRUCT = 1,
    ENCODING_VALUE8, // and those of 16 and 32 bits
    ENCODING_VALUE64 = 5,
    ENCODING_VALUE128,
    ENCODING_TERMINATED8, // and those of 16 and 32 bits
    ENCODING_COUNTED8 = 10,
    ENCODING_BINARY = 13,
};

enum field_format {
    FORMAT_DEFAULT,
    FORMAT_UNSIGNED,
    FORMAT_SIGNED,
    FORMAT_HEX,
    FORMAT_ERRNO,
    FORMAT_PID,
    FORMAT_TIME,
    FORMAT_BOOLEAN,
    FORMAT_FLOAT,
    FORMAT_BYTES,
    FORMAT_LATIN1,
    FORMAT_UTF,
    FORMAT_MARKED_UTF,
    FORMAT_XML,
    FORMAT_JSON,
    FORMAT_UUID,
    FORMAT_PORT,
    FORMAT_IP,
    FORMAT_OLD_IP,
    FIELD_FORMATS,
};
