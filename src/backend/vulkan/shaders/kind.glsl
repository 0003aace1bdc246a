// What a shader knows of a run-time type: the word that spg_vk_kind makes.
#include "bits.glsl"

uint part_bytes(uint kind) {
  return kind & 0xff;
}

uint part_count(uint kind) {
  return kind >> 8 & 0xff;
}

bool is_integer(uint kind) {
  return kind >> 16 == 0;
}

ivec2 format_of(uint kind) {
  return ivec2(kind >> 16, 8 * part_bytes(kind) - 1 - (kind >> 16));
}

// A part, from the word in which it begins at this byte, and the word after that.
uint64_t part_from(uint kind, uint byte, uint word, uint next_word) {
  return part_bytes(kind) == 2   ? uint64_t(word >> (byte & 2) * 8 & 0xffff)
         : part_bytes(kind) == 4 ? uint64_t(word)
                                 : uint64_t(next_word) << 32 | uint64_t(word);
}

uint64_t widened(uint64_t part, uint kind) {
  return is_integer(kind) ? from_integer(int(part)) : converted(part, format_of(kind), BINARY64);
}

uint64_t narrowed(uint64_t bits, uint kind) {
  return is_integer(kind) ? uint64_t(uint(to_integer(bits)))
                          : converted(bits, BINARY64, format_of(kind));
}
