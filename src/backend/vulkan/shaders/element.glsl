// Reads element i of an array of any type as a complex double. Needs kind.glsl, and a function
// word_at(slot, i) that reads the array in that slot.
u64vec2 element(uint slot, uint kind, uint i) {
  u64vec2 value = u64vec2(0);
  [[dont_unroll]] for (int part = int(part_count(kind)) - 1; part >= 0; part--) {
    uint byte = shift_of(slot) + (i * part_count(kind) + part) * part_bytes(kind);
    uint next_word = part_bytes(kind) == 8 ? word_at(slot, byte / 4 + 1) : 0;
    value =
        u64vec2(widened(part_from(kind, byte, word_at(slot, byte / 4), next_word), kind), value.x);
  }
  return value;
}
