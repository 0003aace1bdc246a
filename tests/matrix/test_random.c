/* Random matrices: their counts, their statistics, and that every device gives the same. */
#include "table.h"

static model random_matrix(spargel_context *on, int64_t rows, int64_t cols, int64_t entries,
                           uint64_t seed, spargel_type type) {
  spargel_matrix **A = new_matrix(), **here = new_matrix();
  OK(spargel_random(on, rows, cols, entries, seed,
                    SIZED(spargel_convert_options, .format = SPARGEL_COO, .value_type = type), A));
  if (on == context)
    return download_matrix(*A);
  spargel_matrix_desc desc = describe(*A);
  OK(spargel_matrix_create(context, &desc, here));
  return download_matrix(*here);
}

static bool same_places(const model *A, const model *B) {
  size_t bytes = (size_t)A->count * sizeof *A->row;
  return A->count == B->count && !memcmp(A->row, B->row, bytes) &&
         !memcmp(A->column, B->column, bytes);
}

TEST(a_random_matrix_has_just_its_entries_and_is_the_same_in_every_form_and_on_the_cpu) {
  spargel_context **cpu = new_context();
  OK(spargel_context_create(
      SIZED(spargel_context_options, .backend = SPARGEL_BACKEND_CPU, .threads = 1), cpu));
  for (int trial = 0; trial < random_trials(64); trial++) {
    int64_t rows = random_below(40), cols = random_below(trial % 2 ? 3 : 40);
    int64_t entries = trial % 8 ? random_below(rows * cols + 1) : rows * cols;
    uint64_t seed = (uint64_t)random_below(1000) - 500;
    spargel_convert_options options = random_options(false);
    model A = random_matrix(*cpu, rows, cols, entries, seed, options.value_type);
    model other_type = random_matrix(context, rows, cols, entries, seed, SPARGEL_F16);
    assert_true(A.count == entries && same_places(&A, &other_type));
    spargel_matrix **result = new_matrix();
    OK(spargel_random(context, rows, cols, entries, seed, &options, result));
    table expected = table_of(&A);
    assert_table(*result, &expected, &options);
  }
}

/* Each of the 15 pairs of 6 places, and likewise each set of four. With 14 degrees of freedom, the
 * statistic exceeds 43 once in 10^4 times. */
TEST(every_set_of_random_places_is_equally_likely) {
  int each = keeps_to_small_cases() ? 8 : 60;
  for (int entries = 2; entries <= 4; entries += 2) {
    int seen[64] = {0};
    for (int seed = 0; seed < 15 * each; seed++, release_all()) {
      model A = random_matrix(context, entries / 2, 12 / entries, entries, (uint64_t)seed, 0);
      int set = 0;
      for (int64_t k = 0; k < A.count; k++)
        set |= 1 << (A.row[k] * A.cols + A.column[k]);
      seen[set]++;
    }
    double statistic = 0;
    for (unsigned set = 0; set < 64; set++)
      if (__builtin_popcount(set) == entries)
        statistic += (double)(seen[set] - each) * (seen[set] - each) / each;
      else
        assert_int_equal(seen[set], 0);
    assert_true(statistic < 43);
  }
}

/* The fractions must lie strictly between 0 and 1, and fill ten bins about equally. With 9 degrees
 * of freedom, the statistic exceeds 34 once in 10^4 times. */
static void assert_uniform(const double *fractions, int64_t count) {
  double bins[10] = {0}, each = (double)count / 10, statistic = 0;
  for (int64_t k = 0; k < count; k++) {
    assert_true(fractions[k] > 0 && fractions[k] < 1);
    bins[(int)(fractions[k] * 10)]++;
  }
  for (int i = 0; i < 10; i++)
    statistic += (bins[i] - each) * (bins[i] - each) / each;
  assert_true(statistic < 34);
}

TEST(random_values_and_places_are_uniform_in_every_type_and_in_a_huge_shape) {
  enum { ENTRIES = 3000 };
  int64_t n = offers(SPARGEL_FEATURE_WIDE_INDICES) ? (INT64_C(1) << 50) - 7 : INT32_MAX;
  for (spargel_type type = SPARGEL_F32; type <= SPARGEL_I8; type++, release_all()) {
    if (type == SPARGEL_I64 || (type == SPARGEL_I8 && !offers(SPARGEL_FEATURE_INTEGER_VALUES)))
      continue;
    model A = random_matrix(context, n, n, ENTRIES, (uint64_t)type, type);
    double(*fractions)[ENTRIES] = host_memory(4, sizeof *fractions);
    double top = type == SPARGEL_I8 ? 128 : type == SPARGEL_I32 ? 0x1p31 : 1;
    assert_int_equal(A.count, ENTRIES);
    for (int64_t k = 0; k < ENTRIES; k++) {
      fractions[0][k] = ((double)A.row[k] + 0.5) / (double)n;
      fractions[1][k] = ((double)A.column[k] + 0.5) / (double)n;
      fractions[2][k] = creal(A.value[k]) / top;
      fractions[3][k] = cimag(A.value[k]);
    }
    for (int i = 0; i < 3 + is_complex(type); i++)
      assert_uniform(fractions[i], ENTRIES);
  }
}
