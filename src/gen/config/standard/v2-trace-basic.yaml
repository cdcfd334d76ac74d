# A little-endian trace with a new UUID and the usual packet header.
byte-order: le
uuid: auto
packet-header-type: {class: struct, fields: {
    magic: {class: int, size: 32, align: 32},
    uuid: {class: array, length: 16, element-type: {class: int, size: 8}},
    stream_id: {class: int, size: 8}}}
