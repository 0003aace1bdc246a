// Functions of values. Types and functions are run-time tags, on which all threads branch alike.
#include "backend/cuda/maps.cuh"

namespace {

// The positions of the elements that a thread takes from an argument's values; -1 past the end.
template <class Index>
SPG_DEVICE void find_positions(const spg_argument &argument, int64_t count, Index *positions) {
  if (argument.offsets.buffer) {
    const Index *offsets = static_cast<const Index *>(spg_data(argument.offsets));
    spg_range rows = rows_of_block<Index>(argument.offsets, count);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      positions[i] = (Index)rows.first;
    for (Index span = Index(rows.end - rows.first); span > 1; span -= span / 2)
#pragma unroll
      for (int i = 0; i < ITEMS; i++)
        positions[i] += __ldg(offsets + positions[i] + span / 2) <= entry_of(i) ? span / 2 : 0;
  } else if (argument.positions.buffer) {
    const Index *given = static_cast<const Index *>(spg_data(argument.positions));
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      positions[i] = entry_of(i) < count ? __ldg(given + entry_of(i)) : -1;
  } else {
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      positions[i] = entry_of(i) < count ? (Index)entry_of(i) : -1;
  }
}

template <class T, class Index>
SPG_DEVICE void read_as(spg_array values, const Index *positions, double *reals) {
  const T *data = static_cast<const T *>(spg_data(values));
  T found[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    found[i] = positions[i] < 0 ? T{} : data[positions[i]];
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    reals[i] = found[i];
}

// For an argument whose values are f32 or f64, or absent.
template <class Index>
SPG_DEVICE void read_reals(const spg_argument &argument, int64_t count, double *reals) {
  if (!argument.values.buffer) {
    double scalar = spg_coefficient_value(&argument.scalar).re;
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      reals[i] = scalar;
    return;
  }
  Index positions[ITEMS];
  find_positions(argument, count, positions);
  if (argument.values.type == SPARGEL_F64)
    read_as<double>(argument.values, positions, reals);
  else
    read_as<float>(argument.values, positions, reals);
}

// Basic functions of f32 and f64. A thread reads all its elements before it writes any, and y is
// looked up while x is on its way. Bound by memory.
template <class Index>
__global__ __launch_bounds__(THREADS, resident_blocks(THREADS, 64)) void map_basic(
    const __grid_constant__ spg_value_function map, int64_t count, spg_array to,
    const __grid_constant__ spg_column_filter nonzeros) {
  double x[ITEMS], y[ITEMS];
  read_reals<Index>(map.x, count, x);
  read_reals<Index>(map.y, count, y);
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    int64_t k = entry_of(i);
    double value = basic_function(map.function, x[i], y[i]);
    if (k < count && to.type == SPARGEL_F64)
      static_cast<double *>(spg_data(to))[k] = value;
    if (k < count && to.type == SPARGEL_F32)
      static_cast<float *>(spg_data(to))[k] = (float)value;
    if (nonzeros.marks.buffer)
      mark(nonzeros, k, k < count && value != 0);
  }
}

SPG_DEVICE spg_complex argument_of(const spg_argument &argument, int64_t k) {
  if (!argument.values.buffer)
    return spg_coefficient_value(&argument.scalar);
  if (argument.offsets.buffer)
    k = spg_lower_bound(argument.offsets, k + 1, 0, argument.offsets.count) - 1;
  else if (argument.positions.buffer)
    k = spg_index_at(spg_data(argument.positions), argument.positions.type, k);
  return spg_argument_at(&argument, k);
}

// Any function of any types, with a thread for each element. Bound by its arithmetic.
template <bool BASIC, bool COMPLEX>
__global__
__launch_bounds__(THREADS) void map_any(const __grid_constant__ spg_value_function map,
                                        int64_t count, spg_array to,
                                        const __grid_constant__ spg_column_filter nonzeros) {
  int64_t k = (int64_t)blockIdx.x * THREADS + threadIdx.x;
  spg_complex value = {0, 0};
  if (k < count) {
    spg_complex x = argument_of(map.x, k), y = argument_of(map.y, k);
    if constexpr (COMPLEX)
      value = BASIC ? basic_complex_function(map.function, x, y)
                    : elementary_complex_function(map.function, x, y);
    else
      value.re = BASIC ? basic_function(map.function, x.re, y.re)
                       : elementary_function(map.function, x.re, y.re);
    if (to.buffer)
      spg_set_value(spg_data(to), to.type, k, value);
  }
  if (nonzeros.marks.buffer)
    mark(nonzeros, k, value.re != 0 || value.im != 0);
}

bool is_plain(spg_array values) {
  return !spg_array_present(values) || values.type == SPARGEL_F32 || values.type == SPARGEL_F64;
}

// The one type that all positions and offsets have, and that holds the count; or none.
spargel_type common_index_type(const spg_value_function *map, int64_t count) {
  spargel_type type = count > INT32_MAX ? SPARGEL_I64 : SPARGEL_TYPE_DEFAULT;
  const spg_array all[] = {map->x.positions, map->y.positions, map->y.offsets};
  for (spg_array indices : all) {
    if (type && indices.type && indices.type != type)
      return SPARGEL_TYPE_DEFAULT;
    type = indices.type ? indices.type : type;
  }
  return type ? type : SPARGEL_I32;
}

spargel_status launch_map(spargel_context *context, const spg_value_function *map, int64_t count,
                          spg_array to, const spg_column_filter *nonzeros) {
  bool is_basic = spg_is_basic(map->function);
  spargel_type index_type = common_index_type(map, count);
  if (is_basic && !map->is_complex && index_type && is_plain(map->x.values) &&
      is_plain(map->y.values) && is_plain(to))
    return launch(context, index_type == SPARGEL_I32 ? map_basic<int32_t> : map_basic<int64_t>,
                  grid_over(count), *map, count, to, *nonzeros);
  auto kernel = map->is_complex ? (is_basic ? map_any<true, true> : map_any<false, true>)
                                : (is_basic ? map_any<true, false> : map_any<false, false>);
  return launch(context, kernel, {spg_divide_up(count, THREADS), THREADS}, *map, count, to,
                *nonzeros);
}

} // namespace

extern "C" const spg_map_ops spg_cuda_map_ops = {launch_map, spg_cuda_merge_rows, nullptr};
