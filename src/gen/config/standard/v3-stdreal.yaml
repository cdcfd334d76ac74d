# IEEE 754 numbers that are aligned to their size, to a byte and to a bit.
$field-type-aliases:
  float: {class: real, size: 32, alignment: 32}
  double: {class: real, size: 64, alignment: 64}
  byte-packed-float: {class: real, size: 32, alignment: 8}
  byte-packed-double: {class: real, size: 64, alignment: 8}
  bit-packed-float: {class: real, size: 32, alignment: 1}
  bit-packed-double: {class: real, size: 64, alignment: 1}
