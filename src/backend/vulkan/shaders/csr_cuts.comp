#version 450
#extension GL_GOOGLE_include_directive : require
// A thread finds where one part of a balanced product begins. See backend/gpu_schedule.h.
#define ARGUMENTS int rows, entries, base, parts, part_steps, part_slack;
#include "common.glsl"

ARRAY(0, INPUT, int, 4, offsets);
ARRAY(1, OUTPUT, int, 4, cuts);

void main() {
  uint part = GROUP * THREADS + THREAD;
  if (part > given.parts)
    return;
  uint steps = min(part * uint(given.part_steps), uint(given.rows) + uint(given.entries));
  int row = 0;
  BISECT(row, given.rows, uint(AT(offsets, middle + 1) - given.base) + uint(middle) < steps);
  int entry = int(steps) - row;
  if (row < given.rows && AT(offsets, row + 1) - AT(offsets, row) <= given.part_slack)
    entry = AT(offsets, row) - given.base;
  AT(cuts, 2 * part) = row;
  AT(cuts, 2 * part + 1) = entry;
}
