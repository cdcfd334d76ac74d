type-aliases:
  float: {class: float, size: {exp: 8, mant: 24}, align: 32}
  double: {class: float, size: {exp: 11, mant: 53}, align: 64}
