// Fills in a packed matrix's values, which have the type of the source's (spg_value_source). These
// shaders give a thread a slot, and are bound by their look-ups in the source.
#define ARGUMENTS int kind, lines, base, transposed, conjugate, count, limit;
#include "common.glsl"
#include "parts.glsl"

ARRAY(3, INPUT, int, 4, source_offsets);
ARRAY(4, INPUT, int, 4, source_columns);

// The entry's position, or -1. `guess` is its likely place in its row.
int find_entry(int row, int column, int guess) {
  int line = given.transposed != 0 ? column : row;
  int key = (given.transposed != 0 ? row : column) + given.base;
  if (column < 0 || line >= given.lines)
    return -1;
  int k = AT(source_offsets, line) - given.base, after = AT(source_offsets, line + 1) - given.base;
  if (guess < after - k && AT(source_columns, k + guess) == key)
    return k + guess;
  BISECT(k, after, AT(source_columns, middle) < key);
  return k < after && AT(source_columns, k) == key ? k : -1;
}

// Stores the source's value at (row, column), or padding if it has none or the column is negative.
void fill_slot(int row, int column, int guess, uint slot) {
  int k = find_entry(row, column, guess);
  uint kind = given.kind, parts = part_count(kind);
  uint64_t sign = 1UL << 8 * part_bytes(kind) - 1, re = k < 0 ? 0UL : read_part(kind, k * parts);
  write_part(kind, slot * parts, k < 0 ? sign : re == sign ? 0UL : re);
  if (parts == 2)
    write_part(kind, 2 * slot + 1,
               k < 0 ? 0UL : read_part(kind, 2 * k + 1) ^ (given.conjugate != 0 ? sign : 0UL));
}
