#version 450
#extension GL_GOOGLE_include_directive : require
// Dense extraction (spg_extraction). A thread owns a 32-bit word of the output, and searches the
// matrix's row for each element in it. So no size of a set or a row can upset the balance, and
// single bytes need no 8-bit stores. Bound by the searches.
#define ARGUMENTS                                                                                  \
  uint lowest[2], highest[2], first_word, bytes;                                                   \
  int first_set, end_set, base;                                                                    \
  uint inverted;
#include "common.glsl"
#include "kind.glsl"

layout(constant_id = 3) const uint FORM = 0; // an spargel_output
layout(constant_id = 4) const uint KIND = 0; // of the values

const uint VALUES = 0, BYTES = 1, BITS = 2;

ARRAY(0, INPUT, uint, 4, value_words);
ARRAY(1, IN_AND_OUT, uint, 4, out_words);
ARRAY(2, INPUT, int, 4, offsets);
ARRAY(3, readonly, int, 4, columns);
ARRAY(4, readonly, int, 4, row_indices);
ARRAY(5, readonly, int, 4, column_indices);
ARRAY(6, INPUT, int64_t, 8, first_rows);
ARRAY(7, INPUT, int64_t, 8, first_columns);
ARRAY(8, INPUT, int64_t, 8, widths);
ARRAY(9, INPUT, int64_t, 8, starts);

// The row of a block that holds some byte of the output.
struct Row {
  int first, end; // the matrix's entries
  uint first_column, cols;
  uint start, pitch; // its bytes
};

uint value_bytes() {
  return part_bytes(KIND) * part_count(KIND);
}

Row row_at(uint byte) {
  int64_t origin = AT(starts, given.first_set);
  int set = given.first_set;
  BISECT(set, given.end_set - 1, AT(starts, middle + 1) <= origin + int64_t(byte));
  uint cols = uint(AT(widths, set)), start = uint(AT(starts, set) - origin);
  uint pitch = FORM == BITS ? (cols + 63) / 64 * 8 : FORM == BYTES ? cols : cols * value_bytes();
  uint i = (byte - start) / pitch;
  int row = AT(row_indices, uint(AT(first_rows, set)) + i);
  return Row(AT(offsets, row) - given.base, AT(offsets, row + 1) - given.base,
             uint(AT(first_columns, set)), cols, start + i * pitch, pitch);
}

// The position of the entry in the block's column j, or -1.
int find(Row row, uint j) {
  int key = AT(column_indices, row.first_column + j) + given.base, k = row.first;
  BISECT(k, row.end, AT(columns, middle) < key);
  return k < row.end && AT(columns, k) == key ? k : -1;
}

// The word in which this byte of value k lies, shifted down to it.
uint word_of(int k, uint byte) {
  byte += shift_of(value_words_slot) + k * value_bytes();
  return k < 0 ? 0 : value_words_data[byte / 4] >> byte % 4 * 8;
}

// As spg_passes.
uint passes(int k) {
  uint size = part_bytes(KIND), top = word_of(k, size == 8 ? 4 : 0) << (size == 2 ? 16 : 0);
  int64_t key = int64_t(uint64_t(top) << 32 | uint64_t(size == 8 ? word_of(k, 0) : 0));
  key = (is_integer(KIND) ? key : image_of(uint64_t(key))) >> (64 - 8 * size);
  bool within = key >= int64_t(packUint2x32(uvec2(given.lowest[0], given.lowest[1]))) &&
                key <= int64_t(packUint2x32(uvec2(given.highest[0], given.highest[1])));
  return within != (given.inverted != 0) ? 1 : 0;
}

// What begins at this byte of a row.
uint piece_at(Row row, uint byte) {
  if (FORM == VALUES)
    return word_of(find(row, byte / value_bytes()), byte % value_bytes());
  uint first = FORM == BITS ? 8 * byte : byte, bits = 0;
  for (uint j = first; j < min(first + (FORM == BITS ? 32 : 1), row.cols); j++)
    bits |= passes(find(row, j)) << (j - first);
  return bits;
}

void main() {
  uint piece = FORM == BITS ? 4 : FORM == BYTES ? 1 : min(part_bytes(KIND), 4);
  uint shift = shift_of(out_words_slot), word = given.first_word + GROUP * THREADS + THREAD;
  uint bits = 0, written = 0;
  if (GROUP >= given.groups || word > (shift % 4 + given.bytes - 1) / 4)
    return;
  Row row = Row(0, 0, 0, 0, 0, 0);
  [[dont_unroll]] for (uint place = 0; place < 4; place += piece) {
    uint byte = 4 * word + place - shift % 4, mask = ~0U >> (32 - 8 * piece);
    if (byte >= given.bytes) // also before the first
      continue;
    if (byte - row.start >= row.pitch)
      row = row_at(byte);
    bits |= (piece_at(row, byte - row.start) & mask) << 8 * place;
    written |= mask << 8 * place;
  }
  word += shift / 4;
  out_words_data[word] = written == ~0U ? bits : out_words_data[word] & ~written | bits;
}
