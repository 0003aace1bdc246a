// Every lane has a range to sum with the shader's strided_sum(first, end, stride). The whole
// subgroup takes the ranges marked `is_long`, one after another, and each of their lanes gets its
// total; the other lanes get `otherwise`. The whole subgroup must call it.
T sum_long_ranges(bool is_long, ivec2 range, T otherwise) {
  for (uint owner; (owner = first_lane(is_long)) < WIDTH; is_long = is_long && LANE != owner) {
    ivec2 theirs = subgroupShuffle(range, owner);
    T total = sum_lanes(strided_sum(theirs.x + int(LANE), theirs.y, int(WIDTH)), WIDTH);
    otherwise = LANE == owner ? total : otherwise;
  }
  return otherwise;
}
