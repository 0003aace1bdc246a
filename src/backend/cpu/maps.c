/* Functions of values. A thread takes a block of elements at a time: it reads the arguments as
 * doubles, applies the function and stores the results, each in a loop of its own. So no loop has
 * to know both the types and the function, and arrays of f64 are used where they are. */
#include "backend/cpu/maps.h"

enum { BLOCK = 8 * SPG_MARK_GROUP };

/* One argument of the block that begins at element `first`. */
typedef struct {
  const spg_argument *argument;
  int64_t segment; /* that of the last element read, if it has offsets */
  int64_t positions[BLOCK];
  union {
    double reals[BLOCK];
    spg_complex values[BLOCK];
  };
} reader;

static void start_reader(reader *from, const spg_argument *argument, bool is_complex,
                         int64_t first) {
  spg_array offsets = argument->offsets;
  spg_complex scalar = spg_coefficient_value(&argument->scalar);
  from->argument = argument;
  from->segment = offsets.buffer ? spg_lower_bound(offsets, first + 1, 0, offsets.count) - 1 : 0;
  for (int i = 0; i < BLOCK; i++)
    if (is_complex)
      from->values[i] = scalar;
    else
      from->reals[i] = scalar.re;
}

static void find_positions(reader *from, int64_t first, int count) {
  spg_array offsets = from->argument->offsets, positions = from->argument->positions;
  for (int i = 0; i < count && offsets.buffer;) {
    int64_t end = spg_index_at(spg_data(offsets), offsets.type, from->segment + 1) - first;
    for (int last = (int)spg_min(end, count); i < last; i++)
      from->positions[i] = from->segment;
    from->segment += i < count;
  }
  for (int i = 0; i < count && !offsets.buffer; i++)
    from->positions[i] =
        positions.buffer ? spg_index_at(spg_data(positions), positions.type, first + i) : first + i;
}

static bool is_in_order(const spg_argument *argument) {
  return !argument->positions.buffer && !argument->offsets.buffer;
}

static const double *read_reals(reader *from, int64_t first, int count) {
  const spg_argument *argument = from->argument;
  const void *data = spg_data(argument->values);
  spargel_type type = argument->values.type;
  bool in_order = is_in_order(argument);
  double *reals = from->reals;
  if (!spg_array_present(argument->values))
    return reals;
  if (in_order && type == SPARGEL_F64)
    return (const double *)data + first;
  if (in_order && type == SPARGEL_F32) {
#pragma omp simd
    for (int i = 0; i < count; i++)
      reals[i] = ((const float *)data)[first + i];
    return reals;
  }
  if (argument->positions.type == SPARGEL_I32 && type == SPARGEL_F64) {
    const int32_t *given = (const int32_t *)spg_data(argument->positions) + first;
    for (int i = 0; i < count; i++)
      reals[i] = given[i] < 0 ? 0 : ((const double *)data)[given[i]];
    return reals;
  }
  find_positions(from, first, count);
  const int64_t *positions = from->positions;
  if (type == SPARGEL_F64)
    for (int i = 0; i < count; i++)
      reals[i] = positions[i] < 0 ? 0 : ((const double *)data)[positions[i]];
  else
    for (int i = 0; i < count; i++)
      reals[i] = positions[i] < 0 ? 0 : spg_part_at(data, type, positions[i]);
  return reals;
}

static const spg_complex *read_values(reader *from, int64_t first, int count) {
  const spg_argument *argument = from->argument;
  if (!spg_array_present(argument->values))
    return from->values;
  if (is_in_order(argument) && argument->values.type == SPARGEL_CF64)
    return (const spg_complex *)spg_data(argument->values) + first;
  find_positions(from, first, count);
  for (int i = 0; i < count; i++)
    from->values[i] = spg_argument_at(argument, from->positions[i]);
  return from->values;
}

SPG_INLINE void apply_basic(spargel_function function, const double *x, const double *y, int count,
                            double *to) {
#pragma omp simd
  for (int i = 0; i < count; i++)
    to[i] = basic_function(function, x[i], y[i]);
}

/* The commonest functions each get a loop in which they are constants. */
/* clang-format off */
#define COMMON_FUNCTIONS(X) \
  X(COPY) X(NEGATIVE) X(ABS) X(ADD) X(SUBTRACT) X(MULTIPLY) X(DIVIDE) X(MINIMUM) X(MAXIMUM) \
  X(EQUAL) X(NOT_EQUAL) X(LESS) X(LESS_EQUAL) X(GREATER) X(GREATER_EQUAL)
/* clang-format on */

static void apply(spargel_function function, const double *x, const double *y, int count,
                  double *to) {
  switch (function) {
#define CASE(name)                                                                                 \
  case SPARGEL_FUNCTION_##name:                                                                    \
    apply_basic(SPARGEL_FUNCTION_##name, x, y, count, to);                                         \
    break;
    COMMON_FUNCTIONS(CASE)
#undef CASE
  case SPARGEL_FUNCTION_SQRT: /* a root that can set errno would be a call */
    for (int i = 0; i < count; i++)
      to[i] = copysign(sqrt(fabs(x[i])), x[i]) * (const double[]){1, NAN}[x[i] < 0];
    break;
  default:
    for (int i = 0; i < count; i++)
      to[i] = spg_is_basic(function) ? basic_function(function, x[i], y[i])
                                     : elementary_function(function, x[i], y[i]);
  }
}

SPG_INLINE void apply_basic_complex(spargel_function function, const spg_complex *x,
                                    const spg_complex *y, int count, spg_complex *to) {
  for (int i = 0; i < count; i++)
    to[i] = basic_complex_function(function, x[i], y[i]);
}

static void apply_complex(spargel_function function, const spg_complex *x, const spg_complex *y,
                          int count, spg_complex *to) {
  if (function == SPARGEL_FUNCTION_ADD)
    apply_basic_complex(SPARGEL_FUNCTION_ADD, x, y, count, to);
  else if (function == SPARGEL_FUNCTION_MULTIPLY)
    apply_basic_complex(SPARGEL_FUNCTION_MULTIPLY, x, y, count, to);
  else if (spg_is_basic(function))
    apply_basic_complex(function, x, y, count, to);
  else
    for (int i = 0; i < count; i++)
      to[i] = elementary_complex_function(function, x[i], y[i]);
}

static void store_reals(const double *reals, int64_t first, int count, spg_array to) {
  void *data = spg_data(to);
  if (to.type == SPARGEL_F32) {
#pragma omp simd
    for (int i = 0; i < count; i++)
      ((float *)data)[first + i] = (float)reals[i];
  } else {
    for (int i = 0; i < count; i++)
      spg_set_value(data, to.type, first + i, as_complex(reals[i]));
  }
}

/* Compares two values at a time, with the compiler's vector types. */
static uint32_t nonzeros_of_group(const double *reals) {
  typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));
  typedef int64_t pair_of_masks __attribute__((vector_size(16)));
  pair_of_masks bits = {0, 0};
#pragma GCC unroll 16
  for (int i = 0; i < SPG_MARK_GROUP; i += 2)
    bits |= (pair_of_masks)(*(const pair *)(reals + i) != 0) &
            (pair_of_masks){INT64_C(1) << i, INT64_C(2) << i};
  return (uint32_t)(bits[0] | bits[1]);
}

static void mark_nonzeros(const double *reals, int64_t first, int count,
                          const spg_column_filter *nonzeros) {
  for (int start = 0; start < count; start += SPG_MARK_GROUP) {
    int64_t group = (first + start) / SPG_MARK_GROUP;
    uint32_t bits = 0;
    if (start + SPG_MARK_GROUP <= count)
      bits = nonzeros_of_group(reals + start);
    else
      for (int i = start; i < count; i++)
        bits |= (uint32_t)(reals[i] != 0) << (i - start);
    ((uint32_t *)spg_data(nonzeros->marks))[group] = bits;
    spg_set_index(spg_data(nonzeros->ranks), nonzeros->ranks.type, group, __builtin_popcount(bits));
  }
}

static void map_reals(spargel_function function, reader from[2], int64_t first, int count,
                      spg_array to, const spg_column_filter *nonzeros) {
  double block[BLOCK], *results = to.type == SPARGEL_F64 ? (double *)spg_data(to) + first : block;
  apply(function, read_reals(&from[0], first, count), read_reals(&from[1], first, count), count,
        results);
  if (to.buffer && to.type != SPARGEL_F64)
    store_reals(results, first, count, to);
  if (nonzeros->marks.buffer)
    mark_nonzeros(results, first, count, nonzeros);
}

static void map_complex(spargel_function function, reader from[2], int64_t first, int count,
                        spg_array to, const spg_column_filter *nonzeros) {
  spg_complex block[BLOCK];
  spg_complex *results = to.type == SPARGEL_CF64 ? (spg_complex *)spg_data(to) + first : block;
  apply_complex(function, read_values(&from[0], first, count), read_values(&from[1], first, count),
                count, results);
  if (to.buffer && to.type != SPARGEL_CF64)
    for (int i = 0; i < count; i++)
      spg_set_value(spg_data(to), to.type, first + i, results[i]);
  if (!nonzeros->marks.buffer)
    return;
  double sizes[BLOCK];
  for (int i = 0; i < count; i++)
    sizes[i] = fabs(results[i].re) + fabs(results[i].im);
  mark_nonzeros(sizes, first, count, nonzeros);
}

static void map_range(const spg_value_function *map, spg_range range, spg_array to,
                      const spg_column_filter *nonzeros) {
  reader from[2];
  start_reader(&from[0], &map->x, map->is_complex, range.first);
  start_reader(&from[1], &map->y, map->is_complex, range.first);
  for (int64_t first = range.first; first < range.end; first += BLOCK)
    (map->is_complex ? map_complex : map_reals)(
        map->function, from, first, (int)spg_min(BLOCK, range.end - first), to, nonzeros);
}

static spargel_status map_values(spargel_context *context, const spg_value_function *map,
                                 int64_t count, spg_array to, const spg_column_filter *nonzeros) {
  int64_t blocks = spg_divide_up(count, BLOCK);
  int parts = spg_cpu_parts(context, count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++)
    map_range(map,
              (spg_range){spg_part_start(blocks, parts, part) * BLOCK,
                          spg_min(spg_part_start(blocks, parts, part + 1) * BLOCK, count)},
              to, nonzeros);
  if (nonzeros->marks.buffer)
    spg_set_index(spg_data(nonzeros->ranks), nonzeros->ranks.type, nonzeros->marks.count, 0);
  return SPARGEL_OK;
}

const spg_map_ops spg_cpu_map_ops = {
    .map_values = map_values,
    .merge_rows = spg_cpu_merge_rows,
    .equal_indices = spg_cpu_equal_indices,
};
