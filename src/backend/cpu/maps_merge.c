/* Merges the rows of two matrices in one pass. Each thread writes its rows where they would begin
 * if no entries coincided, and the gaps are closed afterwards. That costs less than counting the
 * entries first, and pages that are never written take no memory. */
#include "backend/cpu/maps.h"

/* What one build of the loop takes as constants. With SPARGEL_TYPE_DEFAULT, the values have any
 * types. Otherwise all three matrices have this one. */
typedef struct {
  spargel_type index, value;
  bool is_sum, is_product; /* a weighted sum, or the product of an intersection */
} variant;

typedef struct {
  const spg_row_merge *merge;
  spargel_function function;
  bool is_weighted;
  spg_complex alpha, beta;
  const void *x, *y;
  void *columns, *values;
  int64_t next; /* the position of the next entry */
} writer;

/* Appends the entry that comes from position i of A, or position j of B, or both. */
SPG_INLINE void append(variant kind, writer *to, int64_t column, bool in_A, int64_t i, bool in_B,
                       int64_t j) {
  bool is_zero;
  if (kind.value == SPARGEL_CF64) {
    spg_complex none = {0, 0},
                value = spg_merged_complex(to->function, kind.is_sum, to->alpha, to->beta, in_A,
                                           in_A ? spg_value_at(to->x, kind.value, i) : none, in_B,
                                           in_B ? spg_value_at(to->y, kind.value, j) : none);
    spg_set_value(to->values, kind.value, to->next, value);
    is_zero = are_equal(value, none);
  } else if (kind.value) {
    spg_set_part(to->values, kind.value, to->next,
                 spg_merged_real(kind.is_product ? SPARGEL_FUNCTION_MULTIPLY : to->function,
                                 kind.is_sum || (!kind.is_product && to->is_weighted), to->alpha.re,
                                 to->beta.re, in_A, in_A ? spg_part_at(to->x, kind.value, i) : 0,
                                 in_B, in_B ? spg_part_at(to->y, kind.value, j) : 0));
    is_zero = spg_part_at(to->values, kind.value, to->next) == 0;
  } else {
    spargel_type type = to->merge->type;
    spg_set_value(to->values, type, to->next,
                  spg_merged_value(to->merge, in_A ? i : -1, in_B ? j : -1));
    is_zero = are_equal(spg_value_at(to->values, type, to->next), as_complex(0));
  }
  /* With a branch, the place of the next entry does not wait for this one's value. */
  if (__builtin_expect(is_zero, false) && to->merge->drops_zeros)
    return;
  spg_set_index(to->columns, kind.index, to->next++, column);
}

SPG_INLINE int64_t merge_range(variant kind, const spg_row_merge *merge, spg_range rows,
                               int64_t start, const spg_loaded_rows *result) {
  const void *offsets_A = spg_data(merge->A.offsets), *columns_A = spg_data(merge->A.columns);
  const void *offsets_B = spg_data(merge->B.offsets), *columns_B = spg_data(merge->B.columns);
  void *offsets = spg_data(result->offsets);
  bool unites = kind.is_sum || (!kind.is_product && !merge->intersects);
  writer to = {merge,
               merge->function,
               merge->is_weighted,
               spg_coefficient_value(&merge->alpha),
               spg_coefficient_value(&merge->beta),
               spg_data(merge->A.payload),
               spg_data(merge->B.payload),
               spg_data(result->columns),
               spg_data(result->payload),
               start};
  for (int64_t row = rows.first; row < rows.end; row++) {
    int64_t i = spg_index_at(offsets_A, kind.index, row);
    int64_t j = spg_index_at(offsets_B, kind.index, row);
    int64_t end_A = spg_index_at(offsets_A, kind.index, row + 1);
    int64_t end_B = spg_index_at(offsets_B, kind.index, row + 1);
    spg_set_index(offsets, kind.index, row, to.next);
    while (i < end_A && j < end_B) {
      int64_t a = spg_index_at(columns_A, kind.index, i);
      int64_t b = spg_index_at(columns_B, kind.index, j);
      if (a == b) {
        append(kind, &to, a, true, i++, true, j++);
      } else if (a < b) {
        if (unites)
          append(kind, &to, a, true, i, false, j);
        i++;
      } else {
        if (unites)
          append(kind, &to, b, false, i, true, j);
        j++;
      }
    }
    for (; unites && i < end_A; i++)
      append(kind, &to, spg_index_at(columns_A, kind.index, i), true, i, false, j);
    for (; unites && j < end_B; j++)
      append(kind, &to, spg_index_at(columns_B, kind.index, j), false, i, true, j);
  }
  return to.next;
}

/* Each build is a function of its own, so that its loop has all the registers. It returns the
 * position after the last entry. */
typedef int64_t merge_fn(const spg_row_merge *merge, spg_range rows, int64_t start,
                         const spg_loaded_rows *result);

#define BUILD(name, ...)                                                                           \
  static int64_t name(const spg_row_merge *merge, spg_range rows, int64_t start,                   \
                      const spg_loaded_rows *result) {                                             \
    return merge_range((variant){__VA_ARGS__}, merge, rows, start, result);                        \
  }

BUILD(add_f32, SPARGEL_I32, SPARGEL_F32, .is_sum = true)
BUILD(add_f64, SPARGEL_I32, SPARGEL_F64, .is_sum = true)
BUILD(add_cf64, SPARGEL_I32, SPARGEL_CF64, .is_sum = true)
BUILD(multiply_f64, SPARGEL_I32, SPARGEL_F64, .is_product = true)
BUILD(merge_f64, SPARGEL_I32, SPARGEL_F64)
BUILD(merge_wide_f64, SPARGEL_I64, SPARGEL_F64)
BUILD(merge_any, merge->A.columns.type)

static merge_fn *build_for(const spg_row_merge *merge) {
  spargel_type type = merge->type;
  bool is_wide = merge->A.columns.type == SPARGEL_I64;
  if (merge->A.payload.type != type || merge->B.payload.type != type)
    return merge_any;
  if (type == SPARGEL_F64 && is_wide)
    return merge_wide_f64;
  if (type == SPARGEL_F64)
    return merge->is_weighted ? add_f64 : merge->intersects ? multiply_f64 : merge_f64;
  if (is_wide || !merge->is_weighted)
    return merge_any;
  return type == SPARGEL_F32 ? add_f32 : type == SPARGEL_CF64 ? add_cf64 : merge_any;
}

static int64_t offset_of(const spg_loaded_rows *rows, int64_t row) {
  return spg_index_at(spg_data(rows->offsets), rows->offsets.type, row);
}

/* The most entries that the result can have before this row. */
static int64_t bound_before(const spg_row_merge *merge, int64_t row) {
  int64_t in_A = offset_of(&merge->A, row), in_B = offset_of(&merge->B, row);
  bool A_has_fewer = merge->A.columns.count < merge->B.columns.count;
  return !merge->intersects ? in_A + in_B : A_has_fewer ? in_A : in_B;
}

static spg_range rows_of_part(const spg_row_merge *merge, int parts, int part) {
  bool A_has_fewer = merge->A.columns.count < merge->B.columns.count;
  spg_array offsets = A_has_fewer ? merge->B.offsets : merge->A.offsets;
  return (spg_range){spg_cpu_first_line(offsets, 0, offsets.count - 1, parts, part),
                     spg_cpu_first_line(offsets, 0, offsets.count - 1, parts, part + 1)};
}

static void move_run(spg_array from, int64_t first, int64_t count, spg_array to, int64_t target) {
  spg_array run = spg_array_slice(from, first, count);
  if (count > 0)
    memcpy(spg_data(spg_array_slice(to, target, count)), spg_data(run), spg_array_bytes(run));
}

/* Each part's summary has its number of entries as `max`, and those before it as `sum`. */
static spargel_status close_gaps(spg_arena *arena, const spg_row_merge *merge, int parts,
                                 int64_t entries, spg_loaded_rows *result) {
  const spg_cpu_partial *partials = spg_cpu_state_of(arena->context)->partials;
  spg_loaded_rows loose = *result;
  SPG_TRY(spg_arena_alloc(arena, loose.columns.type, entries, &result->columns));
  SPG_TRY(spg_arena_alloc(arena, loose.payload.type, entries, &result->payload));
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_range rows = rows_of_part(merge, parts, part);
    int64_t first = bound_before(merge, rows.first), target = partials[part].summary.sum;
    move_run(loose.columns, first, partials[part].summary.max, result->columns, target);
    move_run(loose.payload, first, partials[part].summary.max, result->payload, target);
    for (int64_t row = rows.first; row < rows.end; row++)
      spg_set_index(spg_data(loose.offsets), loose.offsets.type, row,
                    offset_of(&loose, row) - first + target);
  }
  spg_arena_drop(arena, loose.columns);
  spg_arena_drop(arena, loose.payload);
  return SPARGEL_OK;
}

spargel_status spg_cpu_merge_rows(spg_arena *arena, const spg_row_merge *merge,
                                  spg_loaded_rows *result, bool *dropped) {
  spargel_context *context = arena->context;
  spg_cpu_partial *partials = spg_cpu_state_of(context)->partials;
  int64_t lines = merge->A.offsets.count - 1, bound = bound_before(merge, lines), entries = 0;
  int parts = spg_cpu_parts(context, merge->A.columns.count + merge->B.columns.count + lines);
  SPG_TRY(spg_alloc_rows(arena, lines, bound, merge->A.columns.type, merge->type, result));
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_range rows = rows_of_part(merge, parts, part);
    int64_t start = bound_before(merge, rows.first);
    partials[part].summary.max = build_for(merge)(merge, rows, start, result) - start;
  }
  for (int part = 0; part < parts; part++) {
    partials[part].summary.sum = entries;
    entries += partials[part].summary.max;
  }
  spg_set_index(spg_data(result->offsets), result->offsets.type, lines, entries);
  *dropped = merge->drops_zeros;
  /* One thread leaves a gap only at the end, which a caller's allocator may have paid for. */
  if (parts > 1 || 2 * entries < bound || context->options.allocate)
    return close_gaps(arena, merge, parts, entries, result);
  result->columns.count = result->payload.count = entries;
  return SPARGEL_OK;
}

bool spg_cpu_equal_indices(spargel_context *context, spg_array a, spg_array b) {
  spg_cpu_partial *partials = spg_cpu_state_of(context)->partials;
  int parts = spg_cpu_parts(context, a.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    int64_t first = spg_part_start(a.count, parts, part);
    spg_array run = spg_array_slice(a, first, spg_part_start(a.count, parts, part + 1) - first);
    partials[part].summary.sum =
        memcmp(spg_data(run), spg_data(spg_array_from(b, first)), spg_array_bytes(run));
  }
  bool equal = true;
  for (int part = 0; part < parts; part++)
    equal &= partials[part].summary.sum == 0;
  return equal;
}
