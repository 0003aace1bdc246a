/* The structure primitives other than the sort. Each thread takes one contiguous part. */
#include "backend/cpu/structure.h"

/* Walks one part of a range, with the expression's values for a chunk at a time. */
typedef struct {
  const spg_expr *expr;
  int64_t first, end;
  int count;
  int64_t stack[SPG_EXPR_DEPTH][SPG_CPU_CHUNK];
} chunks;

static void start_chunks(chunks *walk, const spg_expr *expr, int64_t count, int parts, int part) {
  walk->expr = expr;
  walk->first = spg_part_start(count, parts, part);
  walk->end = spg_part_start(count, parts, part + 1);
  walk->count = 0;
}

static bool next_chunk(chunks *walk) {
  walk->first += walk->count;
  walk->count = (int)spg_min(SPG_CPU_CHUNK, walk->end - walk->first);
  if (walk->count > 0)
    spg_cpu_run_expr(walk->expr, walk->first, walk->count, walk->stack);
  return walk->count > 0;
}

SPG_INLINE void store_chunk(const chunks *walk, void *data, spargel_type type) {
  int64_t first = walk->first;
  for (int i = 0, count = walk->count; i < count; i++)
    spg_set_index(data, type, first + i, walk->stack[0][i]);
}

static spargel_status evaluate(spargel_context *context, const spg_expr *expr, spg_array out) {
  void *data = spg_data(out);
  int parts = spg_cpu_parts(context, out.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    chunks walk;
    for (start_chunks(&walk, expr, out.count, parts, part); next_chunk(&walk);)
      out.type == SPARGEL_I32 ? store_chunk(&walk, data, SPARGEL_I32)
                              : store_chunk(&walk, data, SPARGEL_I64);
  }
  return SPARGEL_OK;
}

static spg_summary merged(spg_summary a, spg_summary b) {
  return (spg_summary){spg_min(a.min, b.min), spg_max(a.max, b.max),
                       spg_expr_combine(SPG_EX_ADD, a.sum, b.sum)};
}

static spargel_status summarize(spargel_context *context, const spg_expr *expr, int64_t count,
                                spg_summary *summary) {
  spg_cpu_partial *partials = spg_cpu_state_of(context)->partials;
  int parts = spg_cpu_parts(context, count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    spg_summary mine = {INT64_MAX, INT64_MIN, 0};
    chunks walk;
    for (start_chunks(&walk, expr, count, parts, part); next_chunk(&walk);)
      for (int i = 0; i < walk.count; i++)
        mine = merged(mine, (spg_summary){walk.stack[0][i], walk.stack[0][i], walk.stack[0][i]});
    partials[part].summary = mine;
  }
  *summary = partials[0].summary;
  for (int part = 1; part < parts; part++)
    *summary = merged(*summary, partials[part].summary);
  return SPARGEL_OK;
}

static spargel_status scatter(spargel_context *context, spg_array from, const spg_expr *expr,
                              int64_t count, spg_array to) {
  const char *source = spg_data(from);
  char *target = spg_data(to);
  size_t size = spargel_type_size(to.type);
  int parts = spg_cpu_parts(context, count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    chunks walk;
    for (start_chunks(&walk, expr, count, parts, part); next_chunk(&walk);)
      for (int i = 0; i < walk.count; i++) {
        int64_t position = walk.stack[0][i];
        if (position >= 0 && source)
          spg_cpu_copy_element(target + position * size, source + (walk.first + i) * size, size);
        else if (position >= 0)
          spg_set_index(target, to.type, position, walk.first + i);
      }
  }
  return SPARGEL_OK;
}

static void gather_bits(spg_array from, spg_array positions, spg_array to, int64_t first,
                        int64_t end) {
  static const spg_complex zeros;
  const char *source = spg_data(from);
  const void *map = spg_data(positions);
  char *target = spg_data(to);
  size_t size = spargel_type_size(to.type);
  for (int64_t j = first; j < end; j++) {
    int64_t position = spg_index_at(map, positions.type, j);
    spg_cpu_copy_element(target + j * size,
                         position < 0 ? (const char *)&zeros : source + position * size, size);
  }
}

SPG_INLINE void gather_sums(spg_array from, const spg_value_map *map, spg_array to, int64_t first,
                            int64_t end) {
  for (int64_t j = first; j < end; j++) {
    spg_range range = spg_map_range(map, j);
    spg_set_value(spg_data(to), to.type, j, spg_map_sum(from, map, range.first, range.end, 1));
  }
}

SPG_INLINE void sum_segments(spg_array from, spargel_type type, spg_array starts, spg_array to,
                             int64_t first, int64_t end) {
  from.type = type;
  gather_sums(from, &(spg_value_map){.starts = starts}, to, first, end);
}

static void sum_sizes(spg_array from, spg_array starts, spg_array to, int64_t first, int64_t end) {
  const double *values = spg_data(from);
  double *sums = spg_data(to);
  for (int64_t j = first; j < end; j++) {
    spg_range range = spg_map_range(&(spg_value_map){.starts = starts}, j);
    double sum = 0;
    for (int64_t k = range.first; k < range.end; k++)
      sum += fabs(values[k]);
    sums[j] = sum;
  }
}

/* Sums of neighbouring real values are common, and quicker when the compiler knows the case. */
static void gather_any_sums(spg_array from, const spg_value_map *map, spg_array to, int64_t first,
                            int64_t end) {
  bool adjacent = spg_array_present(map->starts) && !spg_array_present(map->positions) &&
                  !spg_array_present(map->picks) && !map->conjugate;
  bool plain = adjacent && !map->absolute;
  if (adjacent && map->absolute && from.type == SPARGEL_F64 && to.type == SPARGEL_F64)
    sum_sizes(from, map->starts, to, first, end);
  else if (plain && from.type == SPARGEL_F64)
    sum_segments(from, SPARGEL_F64, map->starts, to, first, end);
  else if (plain && from.type == SPARGEL_F32)
    sum_segments(from, SPARGEL_F32, map->starts, to, first, end);
  else
    gather_sums(from, map, to, first, end);
}

static spargel_status gather(spargel_context *context, spg_array from, const spg_value_map *map,
                             spg_array to) {
  int parts = spg_cpu_parts(context, to.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    int64_t first = spg_part_start(to.count, parts, part);
    int64_t end = spg_part_start(to.count, parts, part + 1);
    if (spg_map_only_moves(from, map, to))
      gather_bits(from, map->positions, to, first, end);
    else
      gather_any_sums(from, map, to, first, end);
  }
  return SPARGEL_OK;
}

static bool is_in_f64(const spg_term *term) {
  return term->values.type == SPARGEL_F64 && term->values.buffer &&
         term->positions.type != SPARGEL_I64 && term->coefficient.value.im == 0 &&
         !spg_array_present(term->coefficient.stored);
}

/* Two terms in f64 are most of what a direct solve does beside its substitutions. */
static void combine_in_f64(const spg_term terms[2], bool multiply, double *to, int64_t first,
                           int64_t end) {
  const double *a = spg_data(terms[0].values), *b = spg_data(terms[1].values);
  const int32_t *a_at = spg_data(terms[0].positions), *b_at = spg_data(terms[1].positions);
  double alpha = terms[0].coefficient.value.re, beta = terms[1].coefficient.value.re;
  bool divides = terms[1].divides;
  for (int64_t k = first; k < end; k++) {
    int64_t i = a_at ? a_at[k] : k, j = b_at ? b_at[k] : k;
    if (i < 0 || j < 0) {
      to[k] = spg_combine_terms(terms, multiply, k).re;
      continue;
    }
    double x = alpha * a[i], y = beta * b[j];
    to[k] = !multiply ? x + y : divides ? x / y : x * y;
  }
}

static spargel_status combine_values(spargel_context *context, const spg_term terms[2],
                                     bool multiply, spg_array to) {
  int parts = spg_cpu_parts(context, to.count);
  bool in_f64 = to.type == SPARGEL_F64 && is_in_f64(&terms[0]) && is_in_f64(&terms[1]);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    int64_t first = spg_part_start(to.count, parts, part);
    int64_t end = spg_part_start(to.count, parts, part + 1);
    if (in_f64)
      combine_in_f64(terms, multiply, spg_data(to), first, end);
    else
      for (int64_t k = first; k < end; k++)
        spg_set_value(spg_data(to), to.type, k, spg_combine_terms(terms, multiply, k));
  }
  return SPARGEL_OK;
}

/* Returns `sum` plus the part's elements; with `store`, also replaces them with running sums. */
static uint64_t sweep_part(spg_array array, int parts, int part, uint64_t sum, bool store) {
  void *data = spg_data(array);
  int64_t end = spg_part_start(array.count, parts, part + 1);
  for (int64_t i = spg_part_start(array.count, parts, part); i < end; i++) {
    uint64_t element = (uint64_t)spg_index_at(data, array.type, i);
    if (store)
      spg_set_index(data, array.type, i, (int64_t)sum);
    sum += element;
  }
  return sum;
}

static spargel_status scan(spargel_context *context, spg_array array) {
  spg_cpu_partial *partials = spg_cpu_state_of(context)->partials;
  int parts = spg_cpu_parts(context, array.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts - 1; part++)
    partials[part].summary.sum = (int64_t)sweep_part(array, parts, part, 0, false);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    uint64_t before = 0;
    for (int other = 0; other < part; other++)
      before += (uint64_t)partials[other].summary.sum;
    sweep_part(array, parts, part, before, true);
  }
  return SPARGEL_OK;
}

const spg_structure_ops spg_cpu_structure_ops = {
    .evaluate = evaluate,
    .summarize = summarize,
    .scatter = scatter,
    .gather = gather,
    .scan = scan,
    .sort = spg_cpu_sort,
    .combine_values = combine_values,
};
