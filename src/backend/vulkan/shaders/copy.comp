#version 450
#extension GL_GOOGLE_include_directive : require
// Copies words, or zeroes them. A thread moves ITEMS, all read before any is written. Bound by
// memory.
#define ARGUMENTS uint count, has_source;
#include "common.glsl"

ARRAY(0, INPUT, uint, 4, from);
ARRAY(1, OUTPUT, uint, 4, to);

const uint ITEMS = 8;

void main() {
  uint first = GROUP * ITEMS * THREADS + THREAD, words[ITEMS];
  [[unroll]] for (uint item = 0, i = first; item < ITEMS; item++, i += THREADS)
    words[item] = given.has_source != 0 ? AT(from, min(i, given.count - 1)) : 0;
  [[unroll]] for (uint item = 0, i = first; item < ITEMS; item++, i += THREADS)
    if (i < given.count)
      AT(to, i) = words[item];
}
