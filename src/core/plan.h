/* What all plans share. Each kind is a struct that begins with this one. */
#ifndef SPG_PLAN_H
#define SPG_PLAN_H

#include "core/arena.h"

typedef struct {
  const char *maker;                  /* the public function that makes this kind, for messages */
  size_t size;                        /* of the whole struct */
  void (*finish)(spargel_plan *plan); /* frees what the arena does not; may be NULL */
  spargel_status (*update_values)(spargel_plan *plan); /* NULL if it has no matrix */
  /* NULL if it takes none. The arguments are checked. */
  spargel_status (*set_workspace)(spargel_plan *plan, void *workspace);
} spg_plan_kind;

struct spargel_plan {
  const spg_plan_kind *kind;
  int references; /* the caller's handle, and every solver that was given it */
  spg_arena arena;
  int64_t other_bytes; /* of device memory that it holds outside the arena */
  int64_t workspace_bytes;
  spargel_algorithm algorithm;
  spargel_op op;
  char description[512];
};

/* A zeroed plan of this kind. */
spargel_status spg_plan_create(spargel_context *context, const spg_plan_kind *kind,
                               spargel_plan **plan);

/* Adds a reference, which spargel_plan_destroy gives up. */
spargel_plan *spg_plan_retain(spargel_plan *plan);

/* Stores a new plan if `status`, that of filling it in, is a success; and otherwise destroys it. */
spargel_status spg_publish_plan(spargel_plan *fresh, spargel_status status, spargel_plan **plan);

spargel_status spg_check_plan(const spargel_plan *plan, const spg_plan_kind *kind);

#endif
