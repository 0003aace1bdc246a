// Complex arithmetic on `pair`, a vector of two `real`.

pair times(pair a, pair b) {
  return pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

pair conjugate(pair a) {
  return pair(a.x, -a.y);
}

// Without squaring either part, for the same reason as below.
real size_of(pair a) {
  real larger = max(abs(a.x), abs(a.y)), ratio = min(abs(a.x), abs(a.y)) / larger;
  return a.x == 0 || a.y == 0 ? abs(a.x + a.y) : larger * sqrt(1 + ratio * ratio);
}

// Smith's method, which does not square the divisor and so keeps its whole range.
pair quotient(pair a, pair b) {
  if (abs(b.y) > abs(b.x)) {
    a = conjugate(a.yx);
    b = conjugate(b.yx);
  }
  real ratio = b.y / b.x;
  return pair(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
}
