/* The object behind spargel_factor. factor.c makes and factorizes it, factor_solve.c solves with
 * it, and factor_queries.c tells what it holds. */
#ifndef SPG_DIRECT_FACTOR_H
#define SPG_DIRECT_FACTOR_H

#include "direct/ldu/solver.h"
#include "direct/snapshot.h"

/* The factors of the whole batch, or of one item that is set apart. */
typedef struct {
  spg_ldu_solver ldu; /* unused if the handle is by QR */
  int64_t first_item;
  bool is_exhausted; /* a solve has failed with the strongest factors short of QR */
  bool lacks_room_for_qr;
  spargel_qr *qr; /* of a single item; once it is there, it does the solves */
  int64_t qr_bytes;
} spg_factor_part;

struct spargel_factor {
  spargel_context *context;
  int references;
  spg_pool pool;
  spg_direct_settings settings;
  spg_snapshot snapshot;
  int64_t rows, cols, items;
  bool is_by_qr;
  bool prefers_qr; /* QR does the solves, and LU is computed only for what needs its pivots */
  bool has_factors;

  spg_factor_part *shared; /* NULL if it is by QR */
  spg_factor_part **apart; /* for each item; NULL for one that `shared` serves */
  int64_t apart_count;
  spargel_factor_info predicted;
};

static inline spg_factor_part *spg_part_of(const spargel_factor *factor, int64_t item) {
  return factor->apart[item] ? factor->apart[item] : factor->shared;
}

/* ---- factor.c ---- */

/* Checks that `factor` is not NULL and has factors. It computes again any that an escalation lost
 * when it failed. */
spargel_status spg_require_factors(spargel_factor *factor);

/* Gives an item of a batch factors of its own. */
spargel_status spg_set_apart(spargel_factor *factor, int64_t item);

/* Does that for each item that the shared factors do not serve. */
spargel_status spg_set_unsound_apart(spargel_factor *factor);

/* Gives a part of one item a QR factorization, or sets lacks_room_for_qr. */
spargel_status spg_escalate_to_qr(spargel_factor *factor, spg_factor_part *part);

/* Names the item in the message of a failure, if A is a batch. Returns `status`. */
spargel_status spg_blame_item(const spargel_factor *factor, int64_t item, spargel_status status);

/* ---- factor_substitute.c ---- */

/* Does what spargel_factor_substitute does, for vectors of any type that is real or complex as the
 * factors are. */
spargel_status spg_substitute_vectors(spargel_factor *factor, spargel_op op, const spg_vectors *b,
                                      const spg_vectors *x);

/* ---- factor_queries.c ---- */

spargel_factor_kind spg_kind_of(const spargel_factor *factor, int64_t item);
spargel_factor_info spg_describe_item(const spargel_factor *factor, int64_t item);

#endif
