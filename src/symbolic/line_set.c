#include "symbolic/line_set.h"

#include <stdlib.h>

/* The parts' arrays are padded, so that no two share a line of the cache. */
enum { BITS = 64, FEW_WORDS = 24, PADDING = 32 };

spargel_status spg_new_line_sets(spg_pool *pool, int parts, int32_t bound, spg_line_set **sets) {
  int64_t words = bound / BITS + PADDING;
  uint64_t *bitmaps;
  int32_t *lists;
  SPG_NEW(pool, bitmaps, parts * words);
  SPG_NEW(pool, lists, parts * words);
  SPG_NEW(pool, *sets, parts);
  for (int part = 0; part < parts; part++)
    (*sets)[part] = (spg_line_set){bitmaps + part * words, lists + part * words};
  return SPARGEL_OK;
}

int32_t spg_add_lines(spg_line_set *set, const int32_t *lines, int32_t count, const int32_t *map,
                      int32_t least) {
  int32_t added = 0, words = set->word_count;
  for (int32_t k = 0; k < count; k++) {
    int32_t line = spg_through(map, lines[k]);
    if (line < least)
      continue;
    uint64_t *word = &set->bitmap[(uint32_t)line / BITS], before = *word;
    set->words[words] = line / BITS;
    words += before == 0;
    *word |= UINT64_C(1) << (uint32_t)line % BITS;
    added += *word != before;
  }
  set->word_count = words;
  return added;
}

static int compare_words(const void *a, const void *b) {
  return *(const int32_t *)a - *(const int32_t *)b;
}

void spg_take_lines(spg_line_set *set, int32_t *lines) {
  int32_t *words = set->words, count = set->word_count;
  if (count > FEW_WORDS)
    qsort(words, count, sizeof *words, compare_words);
  for (int32_t k = 1; k < count; k++) {
    int32_t word = words[k], place = k;
    for (; place > 0 && words[place - 1] > word; place--)
      words[place] = words[place - 1];
    words[place] = word;
  }
  for (int32_t k = 0; k < count; k++) {
    for (uint64_t bits = set->bitmap[words[k]]; bits; bits &= bits - 1)
      *lines++ = words[k] * BITS + __builtin_ctzll(bits);
    set->bitmap[words[k]] = 0;
  }
  set->word_count = 0;
}

spargel_status spg_new_line_tables(spg_pool *pool, int parts, int32_t bound, int32_t longest,
                                   spg_line_table **tables) {
  int64_t blocks = bound / SPG_LINE_BLOCK + PADDING;
  int64_t room = SPG_LINE_BLOCK * spg_min(blocks, longest) + PADDING;
  int32_t *starts, *places;
  SPG_NEW(pool, starts, parts * blocks);
  SPG_NEW(pool, places, parts * room);
  SPG_NEW(pool, *tables, parts);
  for (int part = 0; part < parts; part++)
    (*tables)[part] = (spg_line_table){starts + part * blocks, places + part * room};
  return SPARGEL_OK;
}

void spg_index_lines(spg_line_table table, const int32_t *lines, int32_t count, int32_t first) {
  for (int32_t k = 0, block = -1, start = -SPG_LINE_BLOCK; k < count; k++) {
    if (lines[k] / SPG_LINE_BLOCK != block)
      table.starts[block = lines[k] / SPG_LINE_BLOCK] = start += SPG_LINE_BLOCK;
    table.places[start + lines[k] % SPG_LINE_BLOCK] = first + k;
  }
}
