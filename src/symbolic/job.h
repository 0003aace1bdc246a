/* A call of another library that can be cancelled, although the library calls nothing that could
 * stop it. The call must touch only its job, which is one block of memory. */
#ifndef SPG_SYMBOLIC_JOB_H
#define SPG_SYMBOLIC_JOB_H

#include "core/context.h"

/* Returns a zeroed job, or sets the message and returns NULL. */
void *spg_new_job(size_t bytes);

/* Calls `run`, which orders a pattern with this many entries. After a failure it may still be
 * running, so the job may then only be released. */
spargel_status spg_run_job(spargel_context *context, void (*run)(void *job), void *job,
                           int64_t entries);

void spg_release_job(void *job);

#endif
