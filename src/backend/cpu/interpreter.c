/* Runs index expressions a chunk at a time, so that decoding a step is paid once for many
 * positions and the stack stays in the first-level cache. */
#include "backend/cpu/structure.h"

SPG_INLINE void combine_all(int op, spg_expr_step step, int count, int64_t *restrict a,
                            const int64_t *restrict b) {
  if (step.immediate)
    for (int i = 0; i < count; i++)
      a[i] = spg_expr_combine(op, a[i], step.constant);
  else
    for (int i = 0; i < count; i++)
      a[i] = spg_expr_combine(op, a[i], b[i]);
}

static void combine(spg_expr_step step, int count, int64_t *a, const int64_t *b) {
  switch (step.op) {
#define CASE(op)                                                                                   \
  case op:                                                                                         \
    combine_all(op, step, count, a, b);                                                            \
    break;
    SPG_EXPR_BINARY_OPS(CASE)
#undef CASE
  }
}

SPG_INLINE void load(spg_array array, spargel_type type, int count, int64_t *restrict top) {
  const void *data = spg_data(array);
  for (int i = 0; i < count; i++)
    top[i] = (uint64_t)top[i] < (uint64_t)array.count ? spg_index_at(data, type, top[i]) : 0;
}

SPG_INLINE void load_run(spg_array array, spargel_type type, int64_t first, int count,
                         int64_t *restrict top) {
  const void *data = spg_data(array);
  for (int i = 0; i < count; i++)
    top[i] = spg_index_at(data, type, first + i);
}

/* Pushes the positions of step s. If the next step loads them and all are inside its array, it
 * pushes that run of elements instead. Returns the number of steps that it has done. */
static int push_positions(const spg_expr *expr, int s, int64_t first, int count, int64_t *top) {
  first += expr->steps[s].constant;
  if (s + 1 < expr->step_count && expr->steps[s + 1].op == SPG_EX_LOAD) {
    spg_array array = expr->arrays[expr->steps[s + 1].array];
    if (first >= 0 && first <= array.count - count) {
      array.type == SPARGEL_I32 ? load_run(array, SPARGEL_I32, first, count, top)
                                : load_run(array, SPARGEL_I64, first, count, top);
      return 2;
    }
  }
  for (int i = 0; i < count; i++)
    top[i] = first + i;
  return 1;
}

/* The sizes of doubles are what every norm and every check of a vector asks for. */
static void probe(int op, spg_array array, int count, int64_t *restrict top) {
  if (op == SPG_EX_MAGNITUDE && array.type == SPARGEL_F64) {
    const double *data = spg_data(array);
    for (int i = 0; i < count; i++)
      top[i] = (uint64_t)top[i] < (uint64_t)array.count ? spg_image_of(fabs(data[top[i]])) : 0;
    return;
  }
  for (int i = 0; i < count; i++)
    top[i] = spg_expr_probe(op, array, top[i]);
}

/* Keys often rise slowly, so the answer is first sought just after the one before it. */
SPG_INLINE void search(spg_array sorted, spargel_type type, int count, int64_t *keys,
                       const int64_t *firsts, const int64_t *lasts) {
  const void *data = spg_data(sorted);
  sorted.type = type;
  int64_t found = -1;
  for (int i = 0; i < count; i++) {
    int64_t first = spg_max(firsts[i], 0), last = spg_min(lasts[i], sorted.count);
    if (found > first && found < last && spg_index_at(data, type, found - 1) < keys[i]) {
      if (found + 1 < last && spg_index_at(data, type, found + 1) >= keys[i]) {
        keys[i] = found += spg_index_at(data, type, found) < keys[i];
        continue;
      }
      int64_t reach = 1;
      while (found + reach < last && spg_index_at(data, type, found + reach) < keys[i])
        reach *= 4;
      first = found;
      last = spg_min(found + reach, last);
    }
    keys[i] = found = spg_lower_bound(sorted, keys[i], first, last);
  }
}

void spg_cpu_run_expr(const spg_expr *expr, int64_t first, int count,
                      int64_t stack[SPG_EXPR_DEPTH][SPG_CPU_CHUNK]) {
  int top = -1;
  for (int s = 0; s < expr->step_count; s++) {
    spg_expr_step step = expr->steps[s];
    spg_array array = expr->arrays[step.array];
    switch (step.op) {
    case SPG_EX_INDEX:
      s += push_positions(expr, s, first, count, stack[++top]) - 1;
      break;
    case SPG_EX_CONSTANT:
      top++;
      for (int i = 0; i < count; i++)
        stack[top][i] = step.constant;
      break;
    case SPG_EX_LOAD:
      array.type == SPARGEL_I32 ? load(array, SPARGEL_I32, count, stack[top])
                                : load(array, SPARGEL_I64, count, stack[top]);
      break;
    case SPG_EX_REAL:
    case SPG_EX_IMAG:
    case SPG_EX_MAGNITUDE:
      probe(step.op, array, count, stack[top]);
      break;
    case SPG_EX_WHERE:
      top -= 2;
      for (int i = 0; i < count; i++)
        stack[top][i] = stack[top][i] ? stack[top + 1][i] : stack[top + 2][i];
      break;
    case SPG_EX_SEARCH:
      top -= 2;
      array.type == SPARGEL_I32
          ? search(array, SPARGEL_I32, count, stack[top], stack[top + 1], stack[top + 2])
          : search(array, SPARGEL_I64, count, stack[top], stack[top + 1], stack[top + 2]);
      break;
    default:
      top -= !step.immediate;
      combine(step, count, stack[top], stack[top + 1]);
    }
  }
}
