type-aliases:
  string: {class: string}
  ctf-magic: {class: int, size: 32, align: 32}
  uuid: {class: array, length: 16, element-type: {class: int, size: 8}}
