/* The options that choose cases of the products of matrices and of the direct solvers. */
#include <string.h>

#include "bench.h"

const char *order_name(int order) {
  return order == SPARGEL_ROW_MAJOR ? "row" : order == SPARGEL_COLUMN_MAJOR ? "column" : NULL;
}

const char *algorithm_name(int algorithm) {
  static const char *const names[] = {
      [SPARGEL_ALGORITHM_AUTO] = "auto",         [SPARGEL_ALGORITHM_LANE_GROUP] = "lane-group",
      [SPARGEL_ALGORITHM_BALANCED] = "balanced", [SPARGEL_ALGORITHM_PACKED] = "packed",
      [SPARGEL_ALGORITHM_TILED] = "tiled",       [SPARGEL_ALGORITHM_TWO_OF_FOUR] = "two-of-four"};
  return algorithm <= SPARGEL_ALGORITHM_TWO_OF_FOUR ? names[algorithm] : NULL;
}

const char *ordering_name(int ordering) {
  return ordering == SPARGEL_ORDERING_GIVEN ? NULL : spargel_ordering_name(ordering);
}

const char *reordering_name(int reordering) {
  static const char *const names[] = {"none", "rcm", "amd", "metis"};
  return reordering <= REORDER_METIS ? names[reordering] : NULL;
}

static int parse_count(const char *word) {
  char *end;
  long count = strtol(word, &end, 10);
  if (*end || count < 1 || count > 1 << 20)
    die("'%s' is not a count from 1 to 2^20", word);
  return (int)count;
}

choices parse_choices(char *list, const char *(*name_of)(int)) {
  choices parsed = {0};
  for (char *word; (word = strsep(&list, ","));) {
    if (parsed.count == MOST_CHOICES)
      die("a list may have %d items at most", MOST_CHOICES);
    parsed.items[parsed.count++] = name_of ? find_name(word, name_of) : parse_count(word);
  }
  return parsed;
}

choices given_or(choices given, choices usual) {
  return given.count ? given : usual;
}
