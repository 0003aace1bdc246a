// The diagonals of the levels, and the inverse of the last. See coarsening_steps.inc.

// That of a row of the finest level is the size of its diagonal.
FUNCTION real mass_of(Job job, int row) {
  if (GIVEN(level) > 0)
    return AT(masses, row);
  real scale = scale_of(job, row);
  return scale > 0 ? 1 / (scale * scale) : REAL(0);
}

// A pivot is the energy of a vector, and its rounding error is relative to that vector's mass. One
// that is lost in this error belongs to a null vector. It becomes the mass, which keeps the cycle
// definite and does not magnify the rounding errors of a residual. The data may have fewer digits
// than the arithmetic, so only a clearly wrong sign counts as indefinite.
FUNCTION real safe_pivot(Job job, real pivot, real mass, bool leads) {
  real energy = pivot * diagonal_sign(job);
  if (leads && !(energy >= -MAX(REAL(3e-5), 1024 * EPSILON) * mass))
    note(job, SPG_FOUND_INDEFINITE, 1);
  if (!(energy > MAX(REAL(2e-13), 4 * EPSILON) * mass))
    return mass * diagonal_sign(job);
  if (leads && mass > energy)
    note(job, SPG_FOUND_SENSITIVITY, EXPONENT(mass / energy));
  return pivot;
}

FUNCTION void survey_finest_row(Job job, int row, real diagonal, real sum, real size) {
  int remaining = GIVEN(rows) - row;
  if (isnan(size) || isinf(size))
    note(job, SPG_FOUND_NOT_FINITE, remaining);
  else if (diagonal != 0)
    note(job, diagonal > 0 ? SPG_FOUND_POSITIVE : SPG_FOUND_NEGATIVE, remaining);
  else if (size > 0)
    note(job, SPG_FOUND_ZERO, remaining);
  if (row % SPG_ROW_SAMPLING == 0 && 16 * (diagonal > 0 ? sum : -sum) < -ABS(diagonal))
    ATOMIC_ADD(AT(findings, SPG_FOUND_UNBALANCED), 1);
}

// Sets `scales` from the matrix. On a coarse level, it first makes the diagonal safe by `masses`.
FUNCTION void survey_row(Job job, int row, int lane, bool leads) {
  real sum = 0, others = 0;
  int place = -1;
  for (int k = AT(offsets, row) + lane, end = AT(offsets, row + 1); k < end; k += LANES) {
    sum += AT(values, k);
    others += AT(columns, k) == row ? REAL(0) : ABS(AT(values, k));
    place = AT(columns, k) == row ? k : place;
  }
  int is_misscaled =
      GIVEN(level) == 0 && row % SPG_ROW_SAMPLING == 0 ? compare_with_column(job, row, lane) : 0;
  is_misscaled = MAX_LANES(is_misscaled);
  sum = SUM_LANES(sum);
  others = SUM_LANES(others);
  place = MAX_LANES(place);
  if (!leads)
    return;
  if (is_misscaled != 0)
    ATOMIC_ADD(AT(findings, SPG_FOUND_MISSCALED), 1);
  real diagonal = place >= 0 ? AT(values, place) : REAL(0);
  if (GIVEN(level) == 0) {
    survey_finest_row(job, row, diagonal, sum, others + ABS(diagonal));
  } else if (place >= 0) {
    diagonal = safe_pivot(job, diagonal, AT(masses, row), true);
    AT(values, place) = diagonal;
  }
  // This range leaves room in single precision for a residual's fall and for A's condition.
  if (diagonal != 0 && (ABS(diagonal) < REAL(3.5e-15) || ABS(diagonal) > REAL(5.6e14)))
    note(job, SPG_FOUND_EXTREME, 1);
  AT(scales, row) = diagonal != 0 ? REAL(others > 0 ? 1 : -1) / SQRT(ABS(diagonal)) : REAL(0);
}

// Before step k of the elimination, column k holds the earlier elements of the vector whose energy
// is the pivot. Every group of lanes finds the same sum.
FUNCTION real mass_of_pivot(Job job, int k, int lane) {
  real mass = 0;
  for (int i = lane; i < k; i += LANES) {
    real element = AT(results, i * GIVEN(rows) + k);
    mass += element * element * mass_of(job, i);
  }
  return SUM_LANES(mass) + mass_of(job, k);
}

// Takes pivot k out of four rows from `top` on, `down` apart, in four columns from `left` on, LANES
// apart. All loads come before the first store, for which they would otherwise wait. Places outside
// the matrix read the pivot's row or column, which nothing writes meanwhile.
FUNCTION void eliminate_tile(Job job, int k, real reciprocal, int top, int down, int left) {
  int n = GIVEN(rows), rows[4], cols[4];
  real updated[16];
  UNROLLED_FOR (int s = 0; s < 4; s++) {
    rows[s] = top + s * down < n ? top + s * down : k;
    cols[s] = left + s * LANES < n ? left + s * LANES : k;
  }
  UNROLLED_FOR (int s = 0; s < 16; s++) {
    real multiplier = AT(results, rows[s / 4] * n + k) * reciprocal;
    updated[s] =
        AT(results, rows[s / 4] * n + cols[s % 4]) - multiplier * AT(results, k * n + cols[s % 4]);
  }
  UNROLLED_FOR (int s = 0; s < 16; s++)
    if (rows[s / 4] != k && cols[s % 4] != k)
      AT(results, rows[s / 4] * n + cols[s % 4]) = updated[s];
}

// Sets `results` to the dense inverse of the matrix, by Gauss-Jordan elimination in place. A
// definite matrix needs no exchanges of rows. Each group of lanes owns every so many rows. Bound by
// the latency of two barriers for each pivot.
FUNCTION void invert_matrix(Job job, int member, int members) {
  int n = GIVEN(rows), lane = member % LANES, group = member / LANES, groups = members / LANES;
  for (int p = member; p < n * n; p += members)
    AT(results, p) = 0;
  MEET();
  for (int i = group; i < n; i += groups)
    for (int k = AT(offsets, i) + lane; k < AT(offsets, i + 1); k += LANES)
      AT(results, i * n + AT(columns, k)) = AT(values, k);
  MEET();
  for (int k = 0; k < n; k++) {
    real mass = mass_of_pivot(job, k, lane);
    real pivot = safe_pivot(job, AT(results, k * n + k), mass, member == 0);
    real reciprocal = pivot != 0 ? 1 / pivot : REAL(0);
    for (int top = group; top < n; top += 4 * groups)
      for (int left = lane; left < n; left += 4 * LANES)
        eliminate_tile(job, k, reciprocal, top, groups, left);
    MEET();
    for (int j = member; j < n; j += members) {
      real below = -AT(results, j * n + k) * reciprocal;
      AT(results, k * n + j) *= reciprocal;
      AT(results, j * n + k) = j == k ? reciprocal : below;
    }
    MEET();
  }
}
