/* Compensated sums by index. One thread reads the entries in order, since threads that added to the
 * same sum would make its bits depend on their timing. Bound by the additions. */
#include "backend/sums.h"
#include "backend/cpu/reduction.h"

/* A total is a pair of a sum and of what its additions have rounded away, so that they share a line
 * of the cache. The workspace may be aligned only as a double is. */
typedef double pair __attribute__((vector_size(2 * sizeof(double)), aligned(sizeof(double))));

/* Knuth's TwoSum, for two different totals side by side. */
SPG_INLINE void add_to_both(pair terms, pair *a, pair *b) {
  pair first = *a, second = *b;
  pair before = {first[0], second[0]}, errors = {first[1], second[1]};
  pair after = before + terms, added = after - before;
  errors += (before - (after - added)) + (terms - added);
  *a = (pair){after[0], errors[0]};
  *b = (pair){after[1], errors[1]};
}

SPG_INLINE void add_to_one(double term, pair *total) {
  pair unused = {0, 0};
  add_to_both((pair){term, 0}, total, &unused);
}

/* Callers make the last three fields constants, so that each case compiles to its own loop. */
typedef struct {
  const void *indices, *values;
  int64_t count, base;
  spg_fold fold;
  spargel_type index_type, type;
} terms;

SPG_INLINE int64_t index_at(terms all, int64_t k) {
  return spg_index_at(all.indices, all.index_type, k) - all.base;
}

SPG_INLINE spg_partial term_at(terms all, int64_t k) {
  spg_complex value = spg_value_at(all.values, all.type, k);
  return spg_partial_of(all.fold, value, value, k);
}

/* Neighbouring entries seldom have the same index, so they are added two at a time. */
SPG_INLINE void add_real_terms(terms all, pair *totals) {
  enum { AHEAD = 32 }; /* entries, since the processor cannot foresee scattered indices */
  int64_t k = 0;
  for (; k + AHEAD + 1 < all.count; k += 2) {
    pair *a = totals + index_at(all, k), *b = totals + index_at(all, k + 1);
    pair both = {term_at(all, k).x, term_at(all, k + 1).x};
    __builtin_prefetch(totals + index_at(all, k + AHEAD), 1);
    __builtin_prefetch(totals + index_at(all, k + AHEAD + 1), 1);
    if (a != b) {
      add_to_both(both, a, b);
    } else {
      add_to_one(both[0], a);
      add_to_one(both[1], a);
    }
  }
  for (; k < all.count; k++)
    add_to_one(term_at(all, k).x, totals + index_at(all, k));
}

SPG_INLINE void add_plainly(terms all, double *totals) {
  for (int64_t k = 0; k < all.count; k++)
    totals[index_at(all, k)] += term_at(all, k).x;
}

SPG_INLINE void add_as(terms all, spargel_type index_type, spargel_type type, bool plainly,
                       void *totals) {
  terms sum = {all.indices, all.values, all.count, all.base, SPG_FOLD_SUM, index_type, type};
  terms norm = sum, count = sum;
  norm.fold = SPG_FOLD_NORM_1;
  count.fold = SPG_FOLD_COUNT;
  if (all.fold == SPG_FOLD_COUNT)
    add_plainly(count, totals);
  else if (plainly)
    add_plainly(sum, totals);
  else if (all.fold == SPG_FOLD_SUM)
    add_real_terms(sum, totals);
  else
    add_real_terms(norm, totals);
}

/* An infinite sum has NaN for its error. */
SPG_INLINE double total_at(const double *totals, bool plainly, int64_t j) {
  return plainly ? totals[j]
                 : totals[2 * j] + (isfinite(totals[2 * j + 1]) ? totals[2 * j + 1] : 0);
}

SPG_INLINE void store_reals(const double *totals, bool plainly, spargel_type type, spg_array sums) {
  for (int64_t j = 0; j < sums.count; j++)
    spg_set_value(spg_data(sums), type, j, spg_make_complex(total_at(totals, plainly, j), 0));
}

/* A count is exact. So many doubles must be added before their error shows in single precision that
 * such a sum needs no compensation either. */
static void sum_reals(terms all, spg_array sums, double *totals) {
  enum { TERMS_UNSEEN_IN_SINGLE = 1 << 29 };
  bool plainly =
      all.fold == SPG_FOLD_COUNT ||
      (all.fold == SPG_FOLD_SUM && sums.type == SPARGEL_F32 && all.count <= TERMS_UNSEEN_IN_SINGLE);
  memset(totals, 0, (size_t)sums.count * (plainly ? sizeof(double) : sizeof(pair)));
  if (all.index_type == SPARGEL_I32 && all.type == SPARGEL_F64)
    add_as(all, SPARGEL_I32, SPARGEL_F64, plainly, totals);
  else if (all.index_type == SPARGEL_I32 && all.type == SPARGEL_F32)
    add_as(all, SPARGEL_I32, SPARGEL_F32, plainly, totals);
  else if (all.type == SPARGEL_F64)
    add_as(all, SPARGEL_I64, SPARGEL_F64, plainly, totals);
  else
    add_as(all, all.index_type, all.type, plainly, totals);
  if (sums.type == SPARGEL_F64)
    store_reals(totals, plainly, SPARGEL_F64, sums);
  else if (sums.type == SPARGEL_F32)
    store_reals(totals, plainly, SPARGEL_F32, sums);
  else
    store_reals(totals, plainly, sums.type, sums);
}

static void sum_complexes(terms all, spg_array sums, double *totals) {
  memset(totals, 0, (size_t)sums.count * 2 * sizeof(pair));
  for (int64_t k = 0; k < all.count; k++) {
    spg_partial term = term_at(all, k);
    pair *parts = (pair *)totals + 2 * index_at(all, k);
    add_to_both((pair){term.x, term.y}, parts, parts + 1);
  }
  for (int64_t j = 0; j < sums.count; j++)
    spg_set_value(
        spg_data(sums), sums.type, j,
        spg_make_complex(total_at(totals, false, 2 * j), total_at(totals, false, 2 * j + 1)));
}

static spargel_status by_index(spargel_context *context, spg_fold fold, spg_array indices, int base,
                               spg_array values, spg_array sums, spg_array workspace) {
  terms all = {spg_data(indices), spg_data(values), indices.count, base, fold,
               indices.type,      values.type};
  if (!all.indices || !all.values) /* an empty matrix needs no arrays */
    all.count = 0;
  if (spg_is_complex(workspace.type))
    sum_complexes(all, sums, spg_data(workspace));
  else
    sum_reals(all, sums, spg_data(workspace));
  return SPARGEL_OK;
}

const spg_sum_ops spg_cpu_sum_ops = {.by_index = by_index};
