// Writes a real number of any width, as bits. Needs kind.glsl, and one array under two names:
// to_words and to_halves.
void write_part(uint kind, uint i, uint64_t part) {
  if (part_bytes(kind) == 2) {
    AT(to_halves, i) = uint16_t(uint(part));
  } else if (part_bytes(kind) == 4) {
    AT(to_words, i) = uint(part);
  } else {
    AT(to_words, 2 * i) = uint(part);
    AT(to_words, 2 * i + 1) = uint(part >> 32);
  }
}
