/* What surrounds each call of the gateway: Ctrl-C, temporaries and errors. */
#define _POSIX_C_SOURCE 200809L

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gateway.h"

/* ---- Ctrl-C ---- */

/* Octave would act on Ctrl-C only after the call, or by unwinding through the library from a
 * preconditioner. So the first SIGINT cancels the library's work, and is then raised again. MATLAB
 * documents no way to notice Ctrl-C. */
static volatile sig_atomic_t is_interrupted;

int monitor(void *data, const char *task, double done) {
  return is_interrupted;
}

#ifdef HAVE_OCTAVE
static struct sigaction usual_action;

static void note_interrupt(int number) {
  is_interrupted = 1;
  sigaction(SIGINT, &usual_action, NULL);
}

static void watch_interrupts(bool begins) {
  struct sigaction current;
  sigaction(SIGINT, NULL, &current);
  bool is_watching = current.sa_handler == note_interrupt;
  if (begins && !is_watching && current.sa_handler != SIG_IGN)
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt}, &usual_action);
  if (!begins && is_watching)
    sigaction(SIGINT, &usual_action, NULL);
  if (!begins && is_interrupted) {
    is_interrupted = 0;
    raise(SIGINT);
  }
}
#else
static void watch_interrupts(bool begins) {}
#endif

/* ---- Temporaries and errors ---- */

/* An error never returns, so the library's temporaries are listed here. A preconditioner may call
 * the gateway again, and those calls free only the temporaries from `own_first` on. */
enum { MOST_TEMPORARIES = 64 };
static temporary temporaries[MOST_TEMPORARIES];
static int temporary_count, own_first;

void free_temporaries(void) {
  for (; temporary_count > own_first; temporary_count--) {
    spargel_dense_destroy(temporaries[temporary_count - 1].dense);
    spargel_matrix_destroy(temporaries[temporary_count - 1].matrix);
    spargel_factor_destroy(temporaries[temporary_count - 1].factor);
  }
  if (own_first == 0)
    watch_interrupts(false);
}

_Noreturn void fail(const char *name, const char *cause) {
  char identifier[64], message[1024];
  snprintf(identifier, sizeof identifier, "spargel:%s", name);
  snprintf(message, sizeof message, "%s", cause);
  free_temporaries();
  mexErrMsgIdAndTxt(identifier, "%s", message);
  abort();
}

void must(spargel_status status) {
  if (status != SPARGEL_OK)
    fail(spargel_status_name(status), spargel_last_error());
}

temporary *new_temporary(void) {
  if (temporary_count == MOST_TEMPORARIES)
    fail("unsupported", "the calls are nested too deeply");
  temporaries[temporary_count] = (temporary){0};
  return &temporaries[temporary_count++];
}

void begin_call(void) {
  free_temporaries(); /* of a call in which the language itself ran out of memory */
  if (own_first == 0)
    watch_interrupts(true);
}

bool call_function(mxArray **in, mxArray **out) {
  int outer_first = own_first;
  own_first = temporary_count;
  bool failed = mexCallMATLABWithTrap(1, out, 2, in, "feval");
  own_first = outer_first;
  return !failed;
}

int choice(const char *(*name_of)(int), const mxArray *text) {
  char name[NAME_BYTES] = "", message[1024];
  mxGetString(text, name, sizeof name);
  int used = snprintf(message, sizeof message, "'%s' is not one of", name);
  for (int i = 0; name_of(i); i++) {
    if (strcmp(name, name_of(i)) == 0)
      return i;
    used +=
        snprintf(message + used, sizeof message - (size_t)used, "%s %s", i ? "," : "", name_of(i));
  }
  fail("invalid_argument", message);
}
