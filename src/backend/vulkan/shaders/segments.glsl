// The segments of a reduction (spg_segments), each shared by a group of neighbouring lanes. Needs
// the arguments lane_bits and segments.
ARRAY(0, INPUT, int, 4, starts);

// The fields of an spg_segments, in an array of words.
const uint HAS_STARTS = 0, BASE = 1, COUNT = 2, LONGEST = 3, TOTAL = 4;

// One lane's part of a segment: every `step`-th element from `first` up to `end`.
struct Share {
  uint segment, first, end, step;
  bool leads; // it writes the segment's result
};

Share own_share() {
  uint step = 1 << given.lane_bits, lane = THREAD & step - 1;
  uint j = GROUP * (THREADS >> given.lane_bits) + (THREAD >> given.lane_bits);
  if (j >= given.segments[COUNT])
    return Share(j, 0, 0, step, false);
  uvec2 range = given.segments[HAS_STARTS] != 0
                    ? uvec2(AT(starts, j), AT(starts, j + 1)) - given.segments[BASE]
                    : min(uvec2(j, j + 1) * given.segments[LONGEST], given.segments[TOTAL]);
  return Share(j, range.x + lane, range.y, step, lane == 0);
}
