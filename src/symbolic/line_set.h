/* One thread's means of listing a front's lines, which are its rows or its columns: it gathers them
 * in any order, takes them out sorted, and then looks up their places in that list. */
#ifndef SPG_SYMBOLIC_LINE_SET_H
#define SPG_SYMBOLIC_LINE_SET_H

#include "symbolic/pattern.h"

/* A bitmap, which drops the repeats and nearly sorts the rest. */
typedef struct {
  uint64_t *bitmap;
  int32_t *words, word_count; /* those of the bitmap that are not zero */
} spg_line_set;

/* Makes an empty set for each of `parts`, for numbers below `bound`. */
spargel_status spg_new_line_sets(spg_pool *pool, int parts, int32_t bound, spg_line_set **sets);

/* Adds the lines, through `map`, that are then at least `least`. Returns how many are new. */
int32_t spg_add_lines(spg_line_set *set, const int32_t *lines, int32_t count, const int32_t *map,
                      int32_t least);

/* Lists the lines in ascending order, and leaves the set empty. */
void spg_take_lines(spg_line_set *set, int32_t *lines);

/* The lines are cut into blocks, and only those that the list touches have room. So the table stays
 * in the cache. */
enum { SPG_LINE_BLOCK = 16 };

typedef struct {
  int32_t *starts; /* of each block, among the places */
  int32_t *places;
} spg_line_table;

/* Makes a table for each of `parts`, for lists of up to `longest` numbers below `bound`. */
spargel_status spg_new_line_tables(spg_pool *pool, int parts, int32_t bound, int32_t longest,
                                   spg_line_table **tables);

/* Replaces the table's contents with an ascending list, whose places count from `first`. */
void spg_index_lines(spg_line_table table, const int32_t *lines, int32_t count, int32_t first);

/* The line must be in the list. */
static inline int32_t spg_place_of_line(spg_line_table table, uint32_t line) {
  return table.places[table.starts[line / SPG_LINE_BLOCK] + line % SPG_LINE_BLOCK];
}

#endif
