/* The caller's b and x for a solve with a spargel_factor, and parts of them. */
#ifndef SPG_DIRECT_FACTOR_JOB_H
#define SPG_DIRECT_FACTOR_JOB_H

#include "direct/factor.h"
#include "matrix/dense.h"

/* Checks job->op, b and x, and sets the job's vectors. */
spargel_status spg_read_job(const spargel_factor *factor, const spargel_dense *b,
                            const spargel_dense *x, spg_direct_job *job);

/* These return the job for at most `most` columns from `first` on, and for one item. */
spg_direct_job spg_job_columns(spg_direct_job job, int64_t first, int64_t most);
spg_direct_job spg_job_item(spg_direct_job job, int64_t item);

/* Views one item's vectors as a dense object. */
spargel_dense spg_vectors_as_dense(spargel_context *context, const spg_vectors *v);

#endif
