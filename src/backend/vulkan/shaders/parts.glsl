// Reads real numbers of any width from one array and writes them to another, as bits. Slots 1 and 2
// are the same array.
#include "kind.glsl"

ARRAY(0, INPUT, uint, 4, from_words);
ARRAY(1, OUTPUT, uint, 4, to_words);
ARRAY(2, OUTPUT, uint16_t, 2, to_halves);

uint64_t read_part(uint kind, uint i) {
  uint byte = shift_of(from_words_slot) + i * part_bytes(kind), next_word = 0;
  if (part_bytes(kind) == 8)
    next_word = from_words_data[byte / 4 + 1];
  return part_from(kind, byte, from_words_data[byte / 4], next_word);
}

#include "write.glsl"

// A negative source stands for zero.
void move_element(uint kind, int source, uint target) {
  for (uint part = 0, parts = part_count(kind); part < parts; part++)
    write_part(kind, target * parts + part,
               source < 0 ? 0UL : read_part(kind, source * parts + part));
}
