/* A long job runs on a thread of its own. If it is cancelled, that thread finishes and frees it. */
#include "symbolic/job.h"

#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <time.h>

#include "core/host.h"
#include "core/imports.h"

enum { ENTRIES_WORTH_A_THREAD = 1 << 16, NANOSECONDS_A_WAIT = 10000000 };

/* The job follows it. */
typedef struct {
  _Alignas(max_align_t) pthread_mutex_t lock;
  pthread_cond_t finished;
  bool is_finished;
  int references;
  void (*run)(void *job);
} job_header;

void *spg_new_job(size_t bytes) {
  job_header *header = spg_host_alloc(1, sizeof *header + bytes);
  if (!header)
    return NULL;
  *header = (job_header){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .references = 1};
  return header + 1;
}

void spg_release_job(void *job) {
  job_header *header = (job_header *)job - 1;
  if (spg_release(&header->references))
    free(header);
}

static void *run_and_tell(void *data) {
  job_header *header = data;
  header->run(header + 1);
  pthread_mutex_lock(&header->lock);
  header->is_finished = true;
  pthread_cond_signal(&header->finished);
  pthread_mutex_unlock(&header->lock);
  spg_release_job(header + 1);
  return NULL;
}

/* The program's signals are for its own threads. */
static bool start_thread(job_header *header, pthread_t *thread) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  header->references = 2;
  bool started = pthread_create(thread, NULL, run_and_tell, header) == 0;
  if (!started)
    header->references = 1;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}

static bool finishes_soon(job_header *header) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + NANOSECONDS_A_WAIT) / 1000000000;
  until.tv_nsec = (until.tv_nsec + NANOSECONDS_A_WAIT) % 1000000000;
  pthread_mutex_lock(&header->lock);
  if (!header->is_finished)
    pthread_cond_timedwait(&header->finished, &header->lock, &until);
  bool is_finished = header->is_finished;
  pthread_mutex_unlock(&header->lock);
  return is_finished;
}

static spargel_status wait_for(spargel_context *context, job_header *header, pthread_t thread) {
  do {
    spargel_status status = spg_checkpoint(context, "ordering", -1);
    if (status != SPARGEL_OK) {
      spg_pin_library((void *)run_and_tell);
      pthread_detach(thread);
      return status;
    }
  } while (!finishes_soon(header));
  pthread_join(thread, NULL);
  return SPARGEL_OK;
}

spargel_status spg_run_job(spargel_context *context, void (*run)(void *job), void *job,
                           int64_t entries) {
  job_header *header = (job_header *)job - 1;
  header->run = run;
  pthread_t thread;
  if (context->monitor.call && entries >= ENTRIES_WORTH_A_THREAD && start_thread(header, &thread))
    return wait_for(context, header, thread);
  run(job);
  return SPARGEL_OK;
}
