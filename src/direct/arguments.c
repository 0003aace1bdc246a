#include "direct/arguments.h"

enum { LARGEST_COUNT = INT32_MAX - UINT16_MAX - 1 };

spargel_status spg_check_count(const char *what, int64_t count) {
  if (count > LARGEST_COUNT)
    return SPG_FAIL(SPARGEL_UNSUPPORTED,
                    "A has %" PRId64 " %s, but a factorization takes at most %d", count, what,
                    LARGEST_COUNT);
  return SPARGEL_OK;
}

spargel_status spg_read_ordering(const int64_t *permutation, spargel_ordering *ordering) {
  SPG_REQUIRE(spargel_ordering_name(*ordering), "options->ordering is %d, which is not an ordering",
              (int)*ordering);
  if (permutation && *ordering == SPARGEL_ORDERING_AUTO)
    *ordering = SPARGEL_ORDERING_GIVEN;
  SPG_REQUIRE(permutation || *ordering != SPARGEL_ORDERING_GIVEN,
              "options->permutation is NULL, but the ordering is SPARGEL_ORDERING_GIVEN");
  SPG_REQUIRE(!permutation || *ordering == SPARGEL_ORDERING_GIVEN,
              "options->permutation is set, but options->ordering names another ordering");
  return SPARGEL_OK;
}

spargel_status spg_read_permutation(spg_pool *pool, const int64_t *permutation, int32_t count,
                                    const int32_t **given) {
  int32_t *order;
  bool *seen;
  SPG_NEW(pool, order, count);
  SPG_NEW(pool, seen, count);
  for (int32_t i = 0; i < count; i++) {
    int64_t column = permutation ? permutation[i] : i;
    SPG_REQUIRE(column >= 0 && column < count,
                "options->permutation[%d] is %" PRId64 ", but there are %d columns to order", i,
                column, count);
    SPG_REQUIRE(!seen[column], "options->permutation[%d] repeats column %" PRId64, i, column);
    seen[column] = true;
    order[i] = (int32_t)column;
  }
  *given = order;
  return SPARGEL_OK;
}
