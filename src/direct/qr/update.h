/* How the factors of B's sparse rows become those of B, without being changed.
 *
 * A dense row d is k^H R, where k = R^-H d^H. One Householder reflector H, in the plane of k and
 * the row's own slot, takes the identity above k^H to a square matrix M above zeros. So Q gains H,
 * and R becomes M R, which is not triangular. The inverse of M is H's own block at R's slots.
 *
 * A column that only the dense rows make independent is then appended. It has a vector v, which is
 * 1 there, and whose image B v is at right angles to the basis. A reflector takes B v to one free
 * slot, and the inverse of R gains a multiple of v as that slot's column. */
#ifndef SPG_QR_UPDATE_H
#define SPG_QR_UPDATE_H

#include "core/arena.h"
#include "symbolic/pattern.h"

/* Its arrays are on the device, in the factors' type. */
typedef struct {
  spg_array reflector; /* h, where H = I - h h^H; absent if Q is not kept */
  spg_array inverse;   /* the column of R's inverse */
  int32_t slot;
} spg_appended_column;

/* It is all zero unless B has dense rows. */
typedef struct {
  spg_arena arena;
  spg_pool pool;
  int32_t row_count, column_count, most_columns;
  spg_array *reflectors; /* of the rows */
  spg_appended_column *columns;
  spg_array one;
  bool is_incomplete; /* there was no room for every independent column */
  bool is_inaccurate; /* refinement does not converge with it */
} spg_update;

static inline void spg_close_update(spg_update *update) {
  spg_arena_free(&update->arena);
  spg_pool_free(&update->pool);
  *update = (spg_update){0};
}

#endif
