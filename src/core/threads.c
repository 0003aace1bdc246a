#include "core/threads.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/context.h"
#include "core/host.h"

#ifdef _OPENMP
#include <omp.h>
#endif
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HAS_HAD_THREADS (!__libc_single_threaded)
#else
#define HAS_HAD_THREADS true
#endif

/* Returns the stack size that the environment sets for OpenMP's threads, or 0. A size without a
 * unit is in KiB. */
static size_t openmp_stack_bytes(void) {
  static const char units[] = "BKMG";
  const char *text = getenv("OMP_STACKSIZE");
  if (!text && !(text = getenv("GOMP_STACKSIZE")))
    return 0;
  char *end;
  size_t count = strtoul(text, &end, 10);
  end += strspn(end, " \t");
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  return count << 10 * (unit ? unit - units : 1);
}

static void *wait_at(void *gate) {
  pthread_mutex_lock(gate);
  pthread_mutex_unlock(gate);
  return NULL;
}

/* The only way to know is to start them, because limits on memory, processes and control groups all
 * apply. */
int spg_startable_threads(int wanted) {
  enum { SPARE_BYTES = 1 << 20 }; /* for the records that go with the threads */
  pthread_t *threads = malloc((size_t)wanted * sizeof *threads + SPARE_BYTES);
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  pthread_attr_t attributes;
  int started = 0;
  if (threads && pthread_attr_init(&attributes) == 0) {
    pthread_attr_setstacksize(&attributes, openmp_stack_bytes()); /* 0 leaves the default */
    pthread_mutex_lock(&gate);
    while (started < wanted && pthread_create(&threads[started], &attributes, wait_at, &gate) == 0)
      started++;
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < started; i++)
      pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
  }
  free(threads);
  return started;
}

#ifdef _OPENMP
/* Tracks OpenMP's pool of workers. OpenMP keeps one for each thread that starts parallel loops, and
 * resizes it to the latest team. */
static _Thread_local struct {
  int workers, most_workers;
  bool is_scarce; /* a released thread might not start again, so teams never shrink */
  bool is_lost;   /* the workers did not survive a fork */
  double next_trial;
  int smaller_loops; /* since one last needed all the workers */
} pool;

/* Runs in the child of a fork. Any code in the parent may have made a pool, so it is assumed lost
 * if the parent ever had threads. Threads that the child starts get pools of their own. */
static void lose_pool(void) {
  pool.is_lost = pool.is_lost || HAS_HAD_THREADS;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, lose_pool);
}

/* Returns how many of `wanted` workers to add. If threads are scarce, it takes only half of those
 * that could start, which leaves threads and stack memory for the rest of the program. */
static int workers_to_add(int wanted) {
  pool.is_scarce = pool.is_scarce || spg_memory_is_capped();
  if (!pool.is_scarce && pool.workers + wanted <= pool.most_workers)
    return wanted;
  if (spg_seconds_now() < pool.next_trial)
    return 0;
  int startable = spg_startable_threads(2 * wanted);
  if (startable < 2 * wanted) {
    pool.is_scarce = true;
    pool.next_trial = spg_seconds_now() + 10;
  }
  return startable / 2;
}

int spg_team_size(int wanted) {
  if (wanted <= 1 || pool.is_lost || omp_in_parallel())
    return 1;
  if (wanted - 1 > pool.workers)
    pool.workers += workers_to_add(wanted - 1 - pool.workers);
  else if (!pool.is_scarce)
    pool.workers = wanted - 1;
  pool.most_workers = (int)spg_max(pool.most_workers, pool.workers);
  return pool.workers + 1;
}

int spg_team_for(int parts) {
  enum { PATIENCE = 256 };
  if (parts <= 1)
    return parts;
  if (parts <= pool.workers && pool.smaller_loops++ < PATIENCE)
    return pool.workers + 1;
  pool.smaller_loops = 0;
  return parts;
}
#else
int spg_team_for(int parts) {
  return parts;
}

int spg_team_size(int wanted) {
  return 1;
}
#endif
