# Integers that are aligned to their size, to a byte and to a bit.
type-aliases:
  uint8: {class: int, size: 8, align: 8}
  int8: {class: int, size: 8, align: 8, signed: true}
  byte: uint8
  uint16: {class: int, size: 16, align: 16}
  int16: {class: int, size: 16, align: 16, signed: true}
  word: uint16
  uint32: {class: int, size: 32, align: 32}
  int32: {class: int, size: 32, align: 32, signed: true}
  dword: uint32
  uint64: {class: int, size: 64, align: 64}
  int64: {class: int, size: 64, align: 64, signed: true}

  byte-packed-uint8: {class: int, size: 8, align: 8}
  byte-packed-int8: {class: int, size: 8, align: 8, signed: true}
  byte-packed-uint16: {class: int, size: 16, align: 8}
  byte-packed-int16: {class: int, size: 16, align: 8, signed: true}
  byte-packed-uint32: {class: int, size: 32, align: 8}
  byte-packed-int32: {class: int, size: 32, align: 8, signed: true}
  byte-packed-uint64: {class: int, size: 64, align: 8}
  byte-packed-int64: {class: int, size: 64, align: 8, signed: true}

  bit-packed-uint8: {class: int, size: 8, align: 1}
  bit-packed-int8: {class: int, size: 8, align: 1, signed: true}
  bit-packed-uint16: {class: int, size: 16, align: 1}
  bit-packed-int16: {class: int, size: 16, align: 1, signed: true}
  bit-packed-uint32: {class: int, size: 32, align: 1}
  bit-packed-int32: {class: int, size: 32, align: 1, signed: true}
  bit-packed-uint64: {class: int, size: 64, align: 1}
  bit-packed-int64: {class: int, size: 64, align: 1, signed: true}
