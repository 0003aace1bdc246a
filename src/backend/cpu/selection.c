/* Copies runs of entries, and filters columns. Each thread takes an equal share of the entries. */
#include "backend/selection.h"
#include "backend/cpu/cpu.h"

static void copy_entries(const spg_loaded_rows *from, int64_t source, const spg_loaded_rows *to,
                         int64_t target, int64_t count) {
  spargel_type type = to->columns.type;
  const void *columns = spg_data(from->columns);
  size_t size = spargel_type_size(to->payload.type);
  for (int64_t k = 0; k < count; k++)
    spg_set_index(spg_data(to->columns), type, target + k,
                  spg_index_at(columns, type, source + k) - from->base);
  if (from->payload.buffer)
    memcpy((char *)spg_data(to->payload) + target * size,
           (const char *)spg_data(from->payload) + source * size, count * size);
  else
    for (int64_t k = 0; k < count; k++)
      spg_set_index(spg_data(to->payload), type, target + k, source + k);
}

static spargel_status copy_runs(spargel_context *context, const spg_loaded_rows *from,
                                spg_array firsts, const spg_loaded_rows *to) {
  const void *offsets = spg_data(to->offsets);
  spargel_type type = to->offsets.type;
  int parts = spg_cpu_parts(context, to->columns.count + firsts.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    int64_t end = spg_cpu_first_line(to->offsets, 0, firsts.count, parts, part + 1);
    for (int64_t row = spg_cpu_first_line(to->offsets, 0, firsts.count, parts, part); row < end;
         row++) {
      int64_t target = spg_index_at(offsets, type, row);
      copy_entries(from, spg_index_at(spg_data(firsts), type, row), to, target,
                   spg_index_at(offsets, type, row + 1) - target);
    }
  }
  return SPARGEL_OK;
}

SPG_INLINE int64_t renamed(const spg_loaded_rows *from, spg_array table, int64_t k) {
  int64_t column = spg_index_at(spg_data(from->columns), from->columns.type, k) - from->base;
  return table.buffer ? spg_index_at(spg_data(table), table.type, column) : column;
}

static spargel_status mark_columns(spargel_context *context, const spg_loaded_rows *from,
                                   const spg_column_filter *filter) {
  uint32_t *marks = spg_data(filter->marks);
  int parts = spg_cpu_parts(context, from->columns.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    int64_t end = spg_part_start(filter->marks.count, parts, part + 1);
    for (int64_t group = spg_part_start(filter->marks.count, parts, part); group < end; group++) {
      int64_t first = group * SPG_MARK_GROUP;
      int64_t count = spg_min(SPG_MARK_GROUP, from->columns.count - first);
      uint32_t bits = 0;
      for (int64_t i = 0; i < count; i++)
        bits |= (uint32_t)(renamed(from, filter->table, first + i) >= 0) << i;
      marks[group] = bits;
      spg_set_index(spg_data(filter->ranks), filter->ranks.type, group, __builtin_popcount(bits));
    }
  }
  spg_set_index(spg_data(filter->ranks), filter->ranks.type, filter->marks.count, 0);
  return SPARGEL_OK;
}

static void keep_group(const spg_loaded_rows *from, const spg_column_filter *filter, int64_t group,
                       const spg_loaded_rows *to, size_t size) {
  spargel_type type = filter->ranks.type;
  int64_t target = spg_marked_before(filter, group * SPG_MARK_GROUP);
  for (uint32_t bits = ((const uint32_t *)spg_data(filter->marks))[group]; bits;
       bits &= bits - 1, target++) {
    int64_t k = group * SPG_MARK_GROUP + __builtin_ctz(bits);
    spg_set_index(spg_data(to->columns), type, target, renamed(from, filter->table, k));
    if (from->payload.buffer)
      spg_cpu_copy_element((char *)spg_data(to->payload) + target * size,
                           (const char *)spg_data(from->payload) + k * size, size);
    else if (to->payload.buffer)
      spg_set_index(spg_data(to->payload), type, target, k);
  }
}

static spargel_status keep_marked(spargel_context *context, const spg_loaded_rows *from,
                                  const spg_column_filter *filter, const spg_loaded_rows *to) {
  spargel_type type = filter->ranks.type;
  size_t size = spargel_type_size(to->payload.type);
  int parts = spg_cpu_parts(context, from->columns.count + from->offsets.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    int64_t end = spg_part_start(filter->marks.count, parts, part + 1);
    for (int64_t group = spg_part_start(filter->marks.count, parts, part); group < end; group++)
      keep_group(from, filter, group, to, size);
    end = spg_part_start(to->offsets.count, parts, part + 1);
    for (int64_t row = spg_part_start(to->offsets.count, parts, part); row < end; row++)
      spg_set_index(
          spg_data(to->offsets), type, row,
          spg_marked_before(filter, spg_index_at(spg_data(from->offsets), type, row) - from->base));
  }
  return SPARGEL_OK;
}

const spg_selection_ops spg_cpu_selection_ops = {
    .copy_runs = copy_runs,
    .mark_columns = mark_columns,
    .keep_marked = keep_marked,
};
