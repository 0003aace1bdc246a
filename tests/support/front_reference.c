/* B = L D U by dense elimination, from the words of ldu_fronts.h. */
#include "front_cases.h"

typedef struct {
  number *a;
  int64_t n;
} square;

static number *at(square s, int64_t row, int64_t column) {
  return s.a + row * s.n + column;
}

static double larger_part(number z) {
  return fmax(fabs(creal(z)), fabs(cimag(z)));
}

/* Chooses T for the pair at k, and returns its kind. */
static int choose_congruence(square s, int64_t k, bool hermitian, number t[2][2]) {
  number a = *at(s, k, k), b = *at(s, k + 1, k), c = *at(s, k + 1, k + 1);
  bool keeps = cabs(a) >= cabs(c) && cabs(a) >= cabs(b) / 2,
       swaps = !keeps && cabs(c) >= cabs(b) / 2;
  t[0][0] = t[1][1] = !swaps;
  t[0][1] = t[1][0] = swaps;
  if (keeps || swaps)
    return keeps ? PAIR_KEPT : PAIR_SWAPPED;
  const number choices[] = {1, -1, I, -I};
  double best = -1;
  for (int i = 0; i < (hermitian ? 4 : 2); i++) {
    double size = cabs(a + c + 2 * (hermitian ? creal(choices[i] * b) : choices[i] * b));
    if (size > best) {
      best = size;
      t[0][1] = choices[i];
    }
  }
  return cimag(t[0][1]) == 0 ? PAIR_ADDED : PAIR_ADDED_TIMES_I;
}

static void apply_congruence(square s, int64_t k, bool hermitian, number t[2][2]) {
  for (int of_columns = 0; of_columns < 2; of_columns++)
    for (int64_t j = k; j < s.n; j++) {
      number *two[2] = {of_columns ? at(s, j, k) : at(s, k, j),
                        of_columns ? at(s, j, k + 1) : at(s, k + 1, j)};
      number old[2] = {*two[0], *two[1]};
      for (int i = 0; i < 2; i++)
        *two[i] = of_columns && hermitian ? old[0] * conj(t[i][0]) + old[1] * conj(t[i][1])
                                          : old[0] * t[i][0] + old[1] * t[i][1];
    }
}

/* `reached` has room for a row. The product is written out because C's own is slow. */
static void eliminate(square s, int64_t k, number pivot, int64_t *reached, double *growth) {
  int64_t count = 0;
  for (int64_t j = k + 1; j < s.n; j++)
    if (*at(s, k, j) != 0)
      reached[count++] = j;
  for (int64_t i = k + 1; i < s.n; i++) {
    if (*at(s, i, k) == 0)
      continue;
    number multiplier = *at(s, i, k) /= pivot;
    double re = creal(multiplier), im = cimag(multiplier), *row = (double *)at(s, i, 0);
    const double *upper = (double *)at(s, k, 0);
    *growth = fmax(*growth, larger_part(multiplier));
    for (int64_t c = 0; c < count; c++) {
      int64_t j = 2 * reached[c];
      row[j] -= re * upper[j] - im * upper[j + 1];
      row[j + 1] -= re * upper[j + 1] + im * upper[j];
    }
  }
  for (int64_t c = 0; c < count; c++)
    *growth = fmax(*growth, larger_part(*at(s, k, reached[c]) /= pivot));
}

reference_factors factorize_densely(const model *B, const bool *pairs, spg_ldu_symmetry symmetry) {
  bool hermitian = symmetry == SPG_LDU_HERMITIAN;
  square s = {dense_form(B), B->rows};
  reference_factors f = {s.a, host_memory(s.n, sizeof(number)), host_memory(s.n, sizeof(number))};
  int64_t *reached = host_memory(s.n, sizeof *reached);
  for (int64_t k = 0; k < s.n; k++) {
    if (pairs && pairs[k]) {
      number t[2][2];
      f.pairs[choose_congruence(s, k, hermitian, t)]++;
      apply_congruence(s, k, hermitian, t);
    }
    number pivot = hermitian ? creal(*at(s, k, k)) : *at(s, k, k);
    bool is_small = larger_part(pivot) < LEAST_PIVOT;
    f.pivots[k] = !is_small ? pivot : creal(pivot) < 0 ? -LEAST_PIVOT : LEAST_PIVOT;
    f.perturbations[k] = f.pivots[k] - pivot;
    f.perturbed += is_small;
    f.negative += creal(f.pivots[k]) < 0;
    eliminate(s, k, f.pivots[k], reached, &f.growth);
  }
  return f;
}
