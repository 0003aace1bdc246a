/* METIS handles its errors with signals. It installs a handler for SIGABRT and SIGTERM, raises one
 * of them, and the handler jumps back to the entry point, which frees everything. It also prints,
 * and seeds the C library's generator. No option turns any of that off.
 *
 * So its calls of those few functions are redirected here. Within a call of ours, the handler is
 * only noted, and is called directly to fail or to cancel. Any other use of METIS in the process
 * gets the C library's functions. */
#include "symbolic/metis_call.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/imports.h"

/* The additive generator of the GNU C library, so that an ordering is the same on every system. */
enum { LONG_LAG = 31, SHORT_LAG = 3 };

typedef struct {
  uint32_t words[LONG_LAG];
  int front, rear;
} generator;

static int next_random(generator *state) {
  uint32_t sum = state->words[state->front] += state->words[state->rear];
  state->front = state->front + 1 < LONG_LAG ? state->front + 1 : 0;
  state->rear = state->rear + 1 < LONG_LAG ? state->rear + 1 : 0;
  return (int)(sum >> 1);
}

static void seed_generator(generator *state, unsigned seed) {
  *state = (generator){{seed ? seed : 1}, .front = SHORT_LAG};
  for (int i = 1; i < LONG_LAG; i++)
    state->words[i] = (uint32_t)(UINT64_C(16807) * state->words[i - 1] % INT32_MAX);
  for (int i = 0; i < 10 * LONG_LAG; i++)
    next_random(state);
}

typedef void signal_handler(int);

typedef struct {
  spargel_context *context;
  spargel_status status;
  signal_handler *handlers[2]; /* of SIGABRT, which means no memory, and of SIGTERM */
  generator random;
  bool has_turn;
} metis_call;

static _Thread_local metis_call *current;

/* A METIS that was built with a generator of its own shares that among threads. So calls take
 * turns until they seed ours. This holds the process that has the turn, which a fork thus ends. */
static pid_t turn;

static spargel_status take_turn(metis_call *call) {
  while (__atomic_exchange_n(&turn, getpid(), __ATOMIC_ACQUIRE) == getpid()) {
    SPG_TRY(spg_checkpoint(call->context, "ordering", -1));
    usleep(50);
  }
  call->has_turn = true;
  return SPARGEL_OK;
}

static void end_turn(metis_call *call) {
  if (call->has_turn)
    __atomic_store_n(&turn, 0, __ATOMIC_RELEASE);
  call->has_turn = false;
}

static struct {
  signal_handler *(*signal)(int, signal_handler *), *(*sysv_signal)(int, signal_handler *);
  int (*raise)(int);
  void *(*malloc)(size_t);
  void (*srand)(unsigned);
  int (*rand)(void);
} original;

static signal_handler *note_handler(int number, signal_handler *handler) {
  signal_handler **noted = &current->handlers[number != SIGABRT], *before = *noted;
  *noted = handler;
  return before;
}

static signal_handler *own_signal(int number, signal_handler *handler) {
  return current ? note_handler(number, handler) : original.signal(number, handler);
}

static signal_handler *own_sysv_signal(int number, signal_handler *handler) {
  return current ? note_handler(number, handler) : original.sysv_signal(number, handler);
}

static int own_raise(int number) {
  if (!current)
    return original.raise(number);
  if (current->handlers[number != SIGABRT])
    current->handlers[number != SIGABRT](number);
  return 0;
}

/* METIS is ready to fail wherever it allocates, and does so for every level of every graph. */
static void *own_malloc(size_t bytes) {
  metis_call *call = current;
  if (!call || !call->handlers[0])
    return original.malloc(bytes);
  current = NULL; /* the monitor is the caller's code */
  call->status = spg_checkpoint(call->context, "ordering", -1);
  current = call;
  void *block = call->status == SPARGEL_OK ? original.malloc(bytes) : NULL;
  if (!block)
    own_raise(SIGABRT);
  return block;
}

static void own_srand(unsigned seed) {
  if (current) {
    seed_generator(&current->random, seed);
    end_turn(current);
  } else {
    original.srand(seed);
  }
}

static int own_rand(void) {
  return current ? next_random(&current->random) : original.rand();
}

static bool is_confined;

static void confine(void) {
  spg_import imports[] = {
      {"signal", (void *)own_signal, (void **)&original.signal},
      {"__sysv_signal", (void *)own_sysv_signal, (void **)&original.sysv_signal},
      {"raise", (void *)own_raise, (void **)&original.raise},
      {"malloc", (void *)own_malloc, (void **)&original.malloc},
      {"srand", (void *)own_srand, (void **)&original.srand},
      {"rand", (void *)own_rand, (void **)&original.rand},
      {NULL}};
  /* The calls are GKlib's, which is a library of its own from METIS 5.2 on. */
  void *metis = spg_pin_library((void *)METIS_NodeND);
  void *gklib = metis ? dlsym(metis, "gk_sigtrap") : NULL;
  spg_pin_library((void *)confine);
  /* The loader may have bound METIS to a copy of GKlib that the process had already. */
  void *earlier = dlsym(RTLD_DEFAULT, "gk_sigtrap");
  if (earlier && earlier != gklib)
    spg_redirect_imports(earlier, imports);
  spg_redirect_imports(gklib ? gklib : (void *)METIS_NodeND, imports);
  is_confined = (imports[0].is_redirected || imports[1].is_redirected) && imports[2].is_redirected;
}

spargel_status spg_call_metis(spargel_context *context, idx_t count, idx_t *starts,
                              idx_t *neighbours, idx_t *weights, idx_t *order, idx_t *places) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, confine);
  if (!is_confined)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "METIS cannot be kept from installing signal handlers in "
                                         "this program; link the C library dynamically");
  metis_call call = {context};
  SPG_TRY(take_turn(&call));
  current = &call;
  int outcome = METIS_NodeND(&count, starts, neighbours, weights, NULL, order, places);
  current = NULL;
  end_turn(&call);
  SPG_TRY(call.status);
  if (outcome == METIS_ERROR_MEMORY)
    return SPG_FAIL(SPARGEL_OUT_OF_MEMORY, "out of host memory in METIS");
  if (outcome != METIS_OK)
    return SPG_FAIL(SPARGEL_UNSUPPORTED, "METIS failed with status %d", outcome);
  return SPARGEL_OK;
}
