#version 450
#extension GL_GOOGLE_include_directive : require
// One step of factorizing a stage's fronts, as in cuda/qr_factorize.cu: a front's leading workgroup
// updates the next strip and factorizes it, while the others update the rest. Bound by loads from
// the cache.
#define ARGUMENTS                                                                                  \
  int step, fronts;                                                                                \
  uint tolerance_low, tolerance_high;
#include "common.glsl"
#include "number.glsl"

#include "qr_fronts.glsl"
#include "rounded.glsl"

ARRAY(0, INPUT, int, 4, fronts);
ARRAY(1, EXCHANGED, int, 4, strips);
ARRAY(2, EXCHANGED, real, REAL_BYTES, workspace);

const int NARROW = 8; // the columns that are factorized between two products

#if DOUBLE
const real NEGLIGIBLE = 1e-280lf;
#define TOLERANCE packDouble2x32(uvec2(given.tolerance_low, given.tolerance_high))
#else
const real NEGLIGIBLE = 1e-30;
#define TOLERANCE uintBitsToFloat(given.tolerance_low)
#endif

shared T w[STRIP * STRIP]; // V^H C, by column; or each subgroup's dots
shared T heads[NARROW];    // the columns' elements in the row of the next reflector
shared int offsets[STRIP]; // of each reflector's column in the workspace

// The reflectors that a strip has so far.
int height, top, count, t_place, t_leading;

void put(int i, T value) {
  STORE(workspace, i, value);
}

// An element of reflector l, given what is stored there. Loads depend on no branch, so that many
// can be under way.
T below(T stored, int row, int l) {
  return l >= count || row < top + l ? T(0) : row == top + l ? from_real(1) : stored;
}

// w = V^H C. Without a `leading` dimension, C is V from column `c` on. A few lanes share the rows
// of a block of w, which has 4 rows and `each` columns; more of them if C is narrow.
void project(int c, int leading, int cols) {
  const int DEPTH = 4;
  int lanes = cols > NARROW ? 4 : int(min(WIDTH, 16)), each = cols > NARROW ? 4 : lanes / 4;
  int lane = int(THREAD) % lanes, first_l = int(THREAD) / lanes % 8 * 4;
  int first_j = int(THREAD) / (8 * lanes) * each, lefts[4], rights[4];
  [[unroll]] for (int i = 0; i < 4; i++) {
    int j = min(first_j + min(i, each - 1), cols - 1);
    lefts[i] = offsets[min(first_l + i, count - 1)];
    rights[i] = leading == 0 ? offsets[c + j] : c + j * leading;
  }
  T sums[16];
  [[unroll]] for (int i = 0; i < 16; i++)
    sums[i] = T(0);
  int end = first_l < count && first_j < cols ? height : 0;
  for (int first = top + lane; first < end; first += DEPTH * lanes) {
    T v[DEPTH][4], x[DEPTH][4];
    [[unroll]] for (int d = 0; d < DEPTH; d++) [[unroll]]
      for (int i = 0; i < 4; i++) {
        v[d][i] = LOAD(workspace, lefts[i] + min(first + d * lanes, end - 1));
        x[d][i] = LOAD(workspace, rights[i] + min(first + d * lanes, end - 1));
      }
    if (first < top + count || first + DEPTH * lanes > end) [[unroll]]
      for (int d = 0; d < DEPTH; d++) [[unroll]]
        for (int i = 0; i < 4; i++) {
          int row = first + d * lanes;
          v[d][i] = row < end ? below(v[d][i], row, first_l + i) : T(0);
          x[d][i] = leading == 0 ? below(x[d][i], row, c + first_j + i) : x[d][i];
        }
    [[unroll]] for (int d = 0; d < DEPTH; d++) [[unroll]]
      for (int i = 0; i < 16; i++)
        sums[i] += times(conjugate(v[d][i % 4]), x[d][i / 4]);
  }
  [[unroll]] for (int i = 0; i < 16; i++) {
    T sum = sum_lanes(sums[i], lanes);
    if (lane == 0 && i / 4 < each)
      w[(first_j + i / 4) * STRIP + first_l + i % 4] = sum;
  }
  barrier();
}

// w = T^H w
void multiply_by_t(int cols) {
  int l = int(THREAD) % STRIP, first = int(THREAD) / STRIP;
  T sums[4] = {T(0), T(0), T(0), T(0)};
  for (int m = 0; m <= l && l < count; m++) {
    T element = conjugate(LOAD(workspace, t_place + l * t_leading + m));
    [[unroll]] for (int j = 0; j < 4; j++)
      if (first + 8 * j < cols)
        sums[j] += times(element, w[(first + 8 * j) * STRIP + m]);
  }
  barrier();
  [[unroll]] for (int j = 0; j < 4; j++)
    w[(first + 8 * j) * STRIP + l] = sums[j];
  barrier();
}

// C = (I - V T V^H)^H C, given its projection. A thread takes NARROW columns of a row.
void reflect_block(int c, int leading, int cols) {
  multiply_by_t(cols);
  int each = cols > NARROW ? 64 : 256, first = int(THREAD) / each * NARROW;
  for (int row = top + int(THREAD) % each; row < height && first < cols; row += each) {
    T sums[NARROW];
    [[unroll]] for (int j = 0; j < NARROW; j++)
      sums[j] = LOAD(workspace, c + min(first + j, cols - 1) * leading + row);
    for (int l = 0; l < count; l += NARROW) {
      T v[NARROW];
      [[unroll]] for (int i = 0; i < NARROW; i++)
        v[i] = below(LOAD(workspace, offsets[min(l + i, count - 1)] + row), row, l + i);
      [[unroll]] for (int i = 0; i < NARROW; i++) [[unroll]]
        for (int j = 0; j < NARROW; j++)
          sums[j] -= times(v[i], w[(first + j) * STRIP + l + i]);
    }
    [[unroll]] for (int j = 0; j < NARROW; j++)
      if (first + j < cols)
        put(c + (first + j) * leading + row, sums[j]);
  }
  meet();
}

void open_panel(Front front, Strip strip, int s) {
  height = strip.height;
  top = strip.top;
  count = bitCount(strip.live);
  t_place = strip.place + height * strip_width(front, s);
  t_leading = t_size(front, s);
}

void open_finished_panel(Front front, int s) {
  Strip strip = STRIP_AT(strips, front.first_strip + s);
  open_panel(front, strip, s);
  if (THREAD < STRIP && is_live(strip, int(THREAD)))
    offsets[rows_taken(strip, int(THREAD)) - top] = strip.place + int(THREAD) * height;
  barrier();
}

// Leaves the first of `cols` columns' dots with all of them, below `row`, at the start of w.
void take_dots(int c, int cols, int row) {
  T dots[NARROW];
  [[unroll]] for (int j = 0; j < NARROW; j++)
    dots[j] = T(0);
  for (int i = row + 1 + int(THREAD); i < height; i += 256) {
    T x = conjugate(LOAD(workspace, c + i));
    [[unroll]] for (int j = 0; j < NARROW; j++)
      dots[j] += times(x, LOAD(workspace, c + min(j, cols - 1) * height + i));
  }
  [[unroll]] for (int j = 0; j < NARROW; j++) {
    T sum = sum_lanes(dots[j], WIDTH);
    if (LANE == 0)
      w[(gl_SubgroupID + 1) * NARROW + j] = sum;
  }
  barrier();
  if (THREAD < cols) {
    T sum = T(0);
    for (uint other = 1; other <= 256 / WIDTH; other++)
      sum += w[other * NARROW + THREAD];
    w[THREAD] = sum;
    heads[THREAD] = LOAD(workspace, c + int(THREAD) * height + row);
  }
  meet();
}

// Reflects the first of `cols` columns onto its diagonal, and the others with it. False for a
// dependent pivot.
bool factorize_column(int c, int cols, bool is_pivot) {
  int row = top + count;
  take_dots(c, cols, row);
  T alpha = heads[0];
  real tail = pair(w[0]).x, square = tail + pair(times(conjugate(alpha), alpha)).x;
  real norm = rounded_root(square), beta = pair(alpha).x < 0 ? norm : -norm;
  bool live = !is_pivot || (norm > TOLERANCE && square > NEGLIGIBLE), moves = tail > NEGLIGIBLE;
  T gap = alpha - from_real(beta), multipliers[NARROW];
  T tau = moves ? rounded_quotient(gap, from_real(-beta)) : T(0);
  T scale = moves ? rounded_quotient(from_real(1), gap) : T(0);
  [[unroll]] for (int j = 1; j < NARROW; j++)
    multipliers[j] =
        j < cols ? times(conjugate(tau), heads[j] + times(conjugate(scale), w[j])) : T(0);
  for (int i = row + int(THREAD); live && i < height; i += 256) {
    T x[NARROW];
    [[unroll]] for (int j = 0; j < NARROW; j++)
      x[j] = LOAD(workspace, c + min(j, cols - 1) * height + i);
    T v = i == row ? from_real(1) : times(x[0], scale);
    put(c + i, i > row ? v : moves ? from_real(beta) : alpha);
    [[unroll]] for (int j = 1; j < NARROW; j++)
      if (j < cols)
        put(c + j * height + i, x[j] - times(multipliers[j], v));
  }
  if (live && THREAD == 0) {
    put(t_place + count * (t_leading + 1), tau);
    offsets[count] = c;
  }
  meet();
  return live;
}

// Completes T's columns from `known` on, given their projection. Each row depends on itself alone.
void extend_t(int known) {
  int i = int(THREAD);
  for (int j = max(known, i + 1); j < count; j++) {
    T sum = T(0);
    for (int l = i; l < j; l++)
      sum += times(LOAD(workspace, t_place + l * t_leading + i), w[(j - known) * STRIP + l]);
    put(t_place + j * t_leading + i, -times(LOAD(workspace, t_place + j * (t_leading + 1)), sum));
  }
  meet();
}

// Turn 0 applies the strip before. If this one is to be factorized, each few of its columns then
// take two turns: to meet the reflectors so far and make theirs, and to extend T. Drivers inline
// every call, so it saves seconds of compilation that each product has one.
void work_on_strip(Front front, int s, bool factorizes) {
  int number = front.first_strip + s, width = strip_width(front, s), known = 0;
  Strip strip = STRIP_AT(strips, number);
  int turns = factorizes ? 1 + 2 * ((width + NARROW - 1) / NARROW) : 1;
  [[dont_unroll]] for (int turn = 0; turn < turns; turn++) {
    bool extends = turn > 0 && turn % 2 == 0;
    int first = turn / 2 * NARROW, c = strip.place + first * strip.height;
    int cols = turn == 0 ? width : extends ? count - known : min(width - first, NARROW);
    if (cols > 0 && count > (extends ? 1 : 0)) {
      project(extends ? known : c, extends ? 0 : strip.height, cols);
      if (extends)
        extend_t(known);
      else
        reflect_block(c, strip.height, cols);
    }
    if (turn == 0) {
      strip.top = top + count;
      strip.live = 0u; // it came as predicted
      open_panel(front, strip, s);
      meet();
    }
    known = count;
    [[dont_unroll]] for (int j = 0; turn % 2 == 1 && j < cols && top + count < height; j++)
      if (factorize_column(c + j * height, cols - j, s * STRIP + first + j < front.pivots)) {
        strip.live |= 1u << first + j;
        count++;
      }
  }
  if (factorizes && THREAD == 0) {
    WORD(strips, number, TOP_WORD) = top;
    WORD(strips, number, LIVE_WORD) = int(strip.live);
  }
}

void main() {
  int task = int(GROUP);
  if (task >= given.groups)
    return;
  bool leads = task < given.fronts;
  int f = leads ? task : WORD(strips, task - given.fronts, FRONT_WORD);
  Front front = FRONT_AT(fronts, f);
  int s = leads ? given.step : task - given.fronts - front.first_strip;
  if (!leads && s <= given.step)
    return;
  top = count = 0;
  if (given.step > 0)
    open_finished_panel(front, given.step - 1);
  work_on_strip(front, s, leads);
}
