# Integers that are aligned to their size, to a byte and to a bit.
$field-type-aliases:
  uint8: {class: uint, size: 8, alignment: 8}
  sint8: {class: sint, size: 8, alignment: 8}
  int8: sint8
  byte: uint8
  uint16: {class: uint, size: 16, alignment: 16}
  sint16: {class: sint, size: 16, alignment: 16}
  int16: sint16
  word: uint16
  uint32: {class: uint, size: 32, alignment: 32}
  sint32: {class: sint, size: 32, alignment: 32}
  int32: sint32
  dword: uint32
  uint64: {class: uint, size: 64, alignment: 64}
  sint64: {class: sint, size: 64, alignment: 64}
  int64: sint64
  qword: uint64

  byte-packed-uint8: {class: uint, size: 8, alignment: 8}
  byte-packed-sint8: {class: sint, size: 8, alignment: 8}
  byte-packed-int8: byte-packed-sint8
  byte-packed-byte: byte-packed-uint8
  byte-packed-uint16: {class: uint, size: 16, alignment: 8}
  byte-packed-sint16: {class: sint, size: 16, alignment: 8}
  byte-packed-int16: byte-packed-sint16
  byte-packed-word: byte-packed-uint16
  byte-packed-uint32: {class: uint, size: 32, alignment: 8}
  byte-packed-sint32: {class: sint, size: 32, alignment: 8}
  byte-packed-int32: byte-packed-sint32
  byte-packed-dword: byte-packed-uint32
  byte-packed-uint64: {class: uint, size: 64, alignment: 8}
  byte-packed-sint64: {class: sint, size: 64, alignment: 8}
  byte-packed-int64: byte-packed-sint64
  byte-packed-qword: byte-packed-uint64

  bit-packed-uint8: {class: uint, size: 8, alignment: 1}
  bit-packed-sint8: {class: sint, size: 8, alignment: 1}
  bit-packed-int8: bit-packed-sint8
  bit-packed-byte: bit-packed-uint8
  bit-packed-uint16: {class: uint, size: 16, alignment: 1}
  bit-packed-sint16: {class: sint, size: 16, alignment: 1}
  bit-packed-int16: bit-packed-sint16
  bit-packed-word: bit-packed-uint16
  bit-packed-uint32: {class: uint, size: 32, alignment: 1}
  bit-packed-sint32: {class: sint, size: 32, alignment: 1}
  bit-packed-int32: bit-packed-sint32
  bit-packed-dword: bit-packed-uint32
  bit-packed-uint64: {class: uint, size: 64, alignment: 1}
  bit-packed-sint64: {class: sint, size: 64, alignment: 1}
  bit-packed-int64: bit-packed-sint64
  bit-packed-qword: bit-packed-uint64
