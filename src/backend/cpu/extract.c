/* Dense extraction. Threads take tiles in turn. A tile's columns go into a table without chains, so
 * that reading a row through has no branch; the few that find their slot taken are searched for. */
#include "backend/cpu/cpu.h"

enum { SLOT_BITS = 15, TILES_A_TURN = 8 };

typedef struct {
  uint16_t column; /* of the tile */
  int64_t position;
} hit;

typedef struct {
  uint16_t slots[1 << SLOT_BITS]; /* never cleared: `keys` tells whether one is current */
  int64_t keys[SPG_WIDE_COLS];    /* the columns as the matrix stores them, and then -1 */
  uint16_t left_out[SPG_WIDE_COLS];
  int left_count;
  hit hits[SPG_WIDE_COLS + 1];
} lookup;

_Static_assert(sizeof(lookup) <= SPG_CPU_WORKSPACE_BYTES, "it is a thread's workspace");

/* Nearby columns keep nearby slots, and so share cache lines. */
SPG_INLINE size_t slot_of(int64_t column) {
  return ((uint64_t)column + ((uint64_t)column >> SLOT_BITS) * 0x9e37) & ((1U << SLOT_BITS) - 1);
}

static void enter_columns(const spg_extraction *job, const spg_block_tile *tile, lookup *table) {
  const void *columns = spg_data(job->column_indices);
  table->left_count = 0;
  for (int j = 0; j < tile->cols; j++) {
    int64_t key = spg_index_at(columns, job->columns.type, tile->first_column + j) + job->base;
    uint16_t *slot = &table->slots[slot_of(key)];
    if (*slot < j && slot_of(table->keys[*slot]) == slot_of(key))
      table->left_out[table->left_count++] = (uint16_t)j;
    else
      *slot = (uint16_t)j;
    table->keys[j] = key;
  }
}

SPG_INLINE int read_through(const void *columns, spargel_type type, int64_t first, int64_t end,
                            lookup *table) {
  int count = 0;
  for (int64_t k = first; k < end; k++) {
    int64_t column = spg_index_at(columns, type, k);
    uint16_t j = table->slots[slot_of(column)];
    table->hits[count] = (hit){j, k};
    count += table->keys[j] == column;
  }
  return count;
}

/* Lists a row's entries in the tile's columns. */
static int find_hits(const spg_extraction *job, int64_t row, int cols, lookup *table) {
  spargel_type type = job->columns.type;
  const void *columns = spg_data(job->columns);
  int64_t first = spg_index_at(spg_data(job->offsets), type, row) - job->base;
  int64_t end = spg_index_at(spg_data(job->offsets), type, row + 1) - job->base;
  bool hub = end - first > (int64_t)SPG_HUB_RATIO * cols;
  int count = hub                   ? 0
              : type == SPARGEL_I32 ? read_through(columns, SPARGEL_I32, first, end, table)
                                    : read_through(columns, SPARGEL_I64, first, end, table);
  for (int i = 0; i < (hub ? cols : table->left_count); i++) {
    uint16_t j = hub ? (uint16_t)i : table->left_out[i];
    int64_t k = spg_expr_search(job->columns, table->keys[j], first, end);
    if (k < end && spg_index_at(columns, type, k) == table->keys[j])
      table->hits[count++] = (hit){j, k};
  }
  return count;
}

SPG_INLINE int64_t bits_at(const char *values, size_t size, int64_t k) {
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  memcpy(size == 1   ? (void *)&i8
         : size == 2 ? (void *)&i16
         : size == 4 ? (void *)&i32
                     : &i64,
         values + k * size, size);
  return size == 1 ? i8 : size == 2 ? i16 : size == 4 ? i32 : i64;
}

SPG_INLINE void write_row(const spg_extraction *job, size_t size, const hit *hits, int count,
                          int cols, char *restrict out) {
  const char *values = spg_data(job->values);
  spg_key_range test = job->test;
  if (job->output == SPARGEL_OUTPUT_VALUES || size > sizeof(int64_t)) {
    memset(out, 0, cols * size);
    for (int i = 0; i < count; i++)
      memcpy(out + hits[i].column * size, values + hits[i].position * size, size);
    return;
  }
  char spare[SPG_WIDE_COLS], *flags = job->output == SPARGEL_OUTPUT_BYTES ? out : spare;
  memset(flags, spg_passes(test, 0, size), (size_t)cols);
  for (int i = 0; i < count; i++)
    flags[hits[i].column] = (char)spg_passes(test, bits_at(values, size, hits[i].position), size);
  if (job->output == SPARGEL_OUTPUT_BYTES)
    return;
  int padded = (cols + 63) / 64 * 64;
  memset(flags + cols, 0, (size_t)(padded - cols));
  for (int j = 0; j < padded; j += 8) /* the product gathers eight flags in its top byte */
    out[j / 8] = (char)((uint64_t)bits_at(flags + j, 8, 0) * 0x0102040810204080U >> 56);
}

static void fill_tile(const spg_extraction *job, const spg_block_tile *tile, size_t size,
                      lookup *table) {
  enter_columns(job, tile, table);
  for (int i = 0; i < tile->rows; i++) {
    int64_t row = spg_index_at(spg_data(job->row_indices), job->columns.type, tile->first_row + i);
    int count = find_hits(job, row, tile->cols, table);
    char *out = tile->corner + i * tile->pitch;
    if (size == 4)
      write_row(job, 4, table->hits, count, tile->cols, out);
    else if (size == 8)
      write_row(job, 8, table->hits, count, tile->cols, out);
    else
      write_row(job, size, table->hits, count, tile->cols, out);
  }
  memset(table->keys, -1, tile->cols * sizeof *table->keys);
}

static void fill_tiles(const spg_extraction *job, int kind, int64_t *next, lookup *table) {
  size_t size = spargel_type_size(job->values.type);
  for (int64_t first; (first = spg_cpu_take_turn(next, TILES_A_TURN)) < job->end_tile[kind];)
    for (int64_t t = first; t < spg_min(first + TILES_A_TURN, job->end_tile[kind]); t++) {
      int64_t set =
          spg_expr_search(job->sets[SPG_SET_TILES + kind], t + 1, job->first_set, job->end_set) - 1;
      spg_block_tile tile = spg_block_tile_of(job, size, kind, set, t);
      fill_tile(job, &tile, size, table);
    }
}

spargel_status spg_cpu_extract(spargel_context *context, const spg_extraction *job) {
  int64_t next[2] = {job->first_tile[SPG_NARROW], job->first_tile[SPG_WIDE]};
  int parts = spg_cpu_parts(context, job->out.count);
  SPG_FOR_EACH_PART
  for (int part = 0; part < parts; part++) {
    lookup *table = spg_cpu_workspace(context, part);
    memset(table->slots, 0, sizeof table->slots);
    memset(table->keys, -1, sizeof table->keys);
    fill_tiles(job, SPG_WIDE, &next[SPG_WIDE], table);
    fill_tiles(job, SPG_NARROW, &next[SPG_NARROW], table);
  }
  return SPARGEL_OK;
}
