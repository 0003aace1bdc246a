// Factorizes and inverts a diagonal tile at once, in registers, with one block for each thread.
// Needs ldu_tiles.glsl.
//
// Step k sets row k and column k to the identity's from the diagonal on, and subtracts the product
// of the old column, 1 / d and the old row from all that is below or to the right of the pivot.
// That leaves the inverse of L below the diagonal, the inverse of U above it, and the Schur
// complement after the pivots. A symmetric tile takes the row's right part from the column, so it
// never reads its upper triangle. A step has one barrier, and their chain sets the pace.
layout(constant_id = 6) const bool PAIRS = false;

ARRAY(8, INPUT, uint, 4, pairs); // a byte for each row

// The pivots' rows and columns: those of a step or a pair, for two steps in turn.
shared Quad pivot_rows[4][TILE_QUADS], pivot_columns[4][TILE_QUADS];
shared bool begins_pair[TILE];

Block tile;
uint perturbed = 0, negative = 0;

// A choice among registers: an index that varies would put them in memory.
Quad column_of(Block x, int j) {
  Quad column = x.columns[0];
  FOR_4(other) {
    FOR_4(i) {
      column[i] = other == j ? x.columns[other][i] : column[i];
    }
  }
  return column;
}

void share_pivot(int k, int slot) {
  int row = k - 4 * row_quad, column = k - 4 * column_quad; // of the pivot, from the thread's block
  if (column_quad == k >> 2) {
    pivot_columns[slot][row_quad] = column_of(tile, column);
    FOR_4(j) FOR_4(i) {
      tile.columns[j][i] = j != column || i < row ? tile.columns[j][i] : i == row ? ONE : T(0);
    }
  }
  if (row_quad == k >> 2) {
    pivot_rows[slot][column_quad] = column_of(transposed(tile), row);
    FOR_4(j) FOR_4(i) {
      tile.columns[j][i] = i == row && j > column ? T(0) : tile.columns[j][i];
    }
  }
}

T shared_element(int slot, int row) {
  return pivot_columns[slot][row >> 2][row & 3];
}

// Returns pivot k, perturbed if need be. The thread that `keeps` it also counts and stores it.
T accepted(T pivot, int k, bool keeps) {
#if COMPLEX
  pivot.y = HERMITIAN ? 0 : pivot.y;
#endif
  pair parts = pair(pivot);
  bool tiny = all(lessThan(abs(parts), pair(given.least_pivot)));
  pivot = tiny ? ONE * (parts.x < 0 ? -given.least_pivot : given.least_pivot) : pivot;
  if (keeps) {
    perturbed += uint(tiny);
    negative += uint(parts.x < 0);
    if (any(isnan(parts)) || any(isinf(parts)))
      growth = max(growth, size_bits(pivot));
    STORE(pivots, pivot_place(task.column * TILE + k), pivot);
  }
  return pivot;
}

bool keeps_pivot(int k) {
  return row_quad == k >> 2 && column_quad == 0;
}

// The thread's part of the pivot's row in a symmetric tile. `last` is the step's last pivot.
Quad symmetric_row(int k, int last, int slot) {
  Quad left = from_on(k + 1 - 4 * column_quad, Quad(0), pivot_rows[slot][column_quad]);
  return from_on(last + 1 - 4 * column_quad, mirrored(pivot_columns[slot][column_quad]), left);
}

void eliminate_pivot(int k, int slot) {
  int below = k + 1 - 4 * row_quad, right = k + 1 - 4 * column_quad;
  Quad column = pivot_columns[slot][row_quad];
  Quad row = UNSYMMETRIC ? pivot_rows[slot][column_quad] : symmetric_row(k, k, slot);
  T pivot = accepted(shared_element(slot, k), k, keeps_pivot(k));
  FOR_4(i) {
    column[i] = UNSYMMETRIC && i == below - 1 ? ONE : column[i];
  }
  Quad whole = divided(column, pivot), multipliers = from_on(below, whole, Quad(0));
  FOR_4(j) {
    Quad used = from_on(UNSYMMETRIC && j >= right ? 0 : 4, whole, multipliers);
    tile.columns[j] = add_scaled(tile.columns[j], used, -row[j]);
  }
  if (column_quad == 0)
    note_multipliers(multipliers);
  if (UNSYMMETRIC && row_quad == 0)
    note_multipliers(divided(from_on(right, row, Quad(0)), pivot));
}

// What a pair does to its two rows: the congruence of backend/ldu_pairs.h, which swaps them or adds
// t times the second to the first, and then the first pivot's elimination from the second.
struct Pair {
  bool swaps;
  T t, multiplier, first, second;
};

T pair_coefficient(T sum, T b) {
#if COMPLEX
  if (!HERMITIAN)
    return dot(sum, b) < 0 ? -ONE : ONE;
  if (abs(b.x) < abs(b.y))
    return T(0, (sum.x < 0) == (b.y < 0) ? -1 : 1);
#endif
  return (pair(sum).x < 0) == (pair(b).x < 0) ? ONE : -ONE;
}

Pair choose_pair(int k, int slot) {
  T a = shared_element(slot, k), b = shared_element(slot, k + 1);
  T c = shared_element(slot + 1, k + 1), t = T(0);
  real a_size = size_of(a), c_size = size_of(c), least = size_of(b) / 2;
  bool stays = a_size >= c_size && a_size >= least, swaps = !stays && c_size >= least;
  if (swaps) {
    T old = a;
    a = c, b = mirrored(b), c = old;
  } else if (!stays) {
    t = pair_coefficient(a + c, b);
    a += c + 2 * times(t, b);
    b += times(c, mirrored(t));
  }
  T first = accepted(a, k, keeps_pivot(k)), multiplier = rounded_quotient(b, first);
  T second = accepted(c - times(multiplier, mirrored(b)), k + 1, keeps_pivot(k));
  growth = max(growth, size_bits(multiplier));
  return Pair(swaps, t, multiplier, first, second);
}

void transform_rows(Pair chosen, inout Quad first, inout Quad second) {
  Quad other = chosen.swaps ? first : second;
  first = chosen.swaps ? second : add_scaled(first, second, chosen.t);
  second = add_scaled(other, first, -chosen.multiplier);
}

void eliminate_pair(int k, int slot) {
  int row = k - 4 * row_quad, right = k + 2 - 4 * column_quad;
  Pair chosen = choose_pair(k, slot);
  Quad first_row = symmetric_row(k, k + 1, slot);
  Quad second_row = symmetric_row(k + 1, k + 1, slot + 1);
  Quad first = mirrored(from_on(row + 2, pivot_columns[slot][row_quad], Quad(0)));
  Quad second = mirrored(from_on(row + 2, pivot_columns[slot + 1][row_quad], Quad(0)));
  transform_rows(chosen, first_row, second_row);
  transform_rows(chosen, first, second);
  first = divided(mirrored(first), chosen.first);
  second = divided(mirrored(second), chosen.second);
  note_multipliers(first);
  note_multipliers(second);
  FOR_4(j) {
    Quad x = add_scaled(add_scaled(tile.columns[j], first, -first_row[j]), second, -second_row[j]);
    FOR_4(i) {
      x[i] = j >= right ? x[i] : i == row ? first_row[j] : i == row + 1 ? second_row[j] : x[i];
    }
    tile.columns[j] = x;
  }
}

void find_pairs(int count) {
  if (THREAD < count) {
    uint row = front.first_pivot + task.column * TILE + THREAD;
    begins_pair[THREAD] = bitfieldExtract(AT(pairs, row / 4), int(row % 4 * 8), 8) != 0;
  }
  barrier();
}

void report_count(int which, uint count) {
  count = subgroupAdd(count);
  if (LANE == 0 && count != 0)
    atomicAdd(AT(reports, item * REPORT_SIZE + which), count);
}

void factorize_tile() {
  int count = min(front.pivots - task.column * TILE, TILE);
  // A pair can reach one block above the diagonal.
  bool inside = max(block_row(), block_column()) < front.size &&
                (UNSYMMETRIC || column_quad <= row_quad + int(PAIRS));
  if (PAIRS)
    find_pairs(count);
  for (int k = 0, slot = 0; k < count; slot ^= 2) {
    bool paired = PAIRS && begins_pair[k], changes = inside && (UNSYMMETRIC || row_quad >= k >> 2);
    share_pivot(k, slot);
    if (paired)
      share_pivot(k + 1, slot + 1);
    barrier();
    if (changes && paired)
      eliminate_pair(k, slot);
    else if (changes)
      eliminate_pivot(k, slot);
    k += paired ? 2 : 1;
  }
  report_count(PERTURBED, perturbed);
  report_count(NEGATIVE, negative);
  report_growth();
}
