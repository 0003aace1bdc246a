/* The promises that hold for every operation alike. Running out of memory has its own file. */
#include <pthread.h>

#include "operations.h"

/* A matrix without entries is fine for a solve too, but its status is then that of a singular one.
 */
TEST(every_operation_takes_operands_without_rows_or_entries) {
  const inputs *no_rows = new_inputs(0, 0);
  for (const operation *op = operations; op; op = op->next)
    outcome_of(op, no_rows);
  const inputs *no_entries = new_inputs(5, -1);
  for (const operation *op = operations; op; op = op->next)
    if (!strstr(op->name, "solve"))
      outcome_of(op, no_entries);
  case_in_hand[0] = 0;
}

TEST(every_operation_that_waits_has_written_its_results_when_it_returns) {
  NEEDS(SPARGEL_FEATURE_HOST_MEMORY);
  const inputs *given = new_inputs(12, 40);
  for (const operation *op = operations; op; op = op->next) {
    if (!op->waits)
      continue;
    workbench *w = open_workbench(op, given, context);
    OK(op->call(w));
    uint32_t at_once = fingerprint(w, true);
    OK(spargel_synchronize(context));
    assert_int_equal(at_once, fingerprint(w, true));
    close_workbench(w);
  }
  case_in_hand[0] = 0;
}

/* Takes one operand away, and gives whether there was one with this number. */
static bool withhold(int which, inputs *in, workbench *w) {
  void *const places[] = {&w->context, &w->copy,    &w->x,         &w->wide_x,  &w->X,
                          &w->plan,    &w->solver,  &w->qr,        &w->factor,  &w->path,
                          &in->A,      &in->csr,    &in->b,        &in->wide_b, &in->B,
                          &in->file,   &in->values, &in->list.data};
  if (which < COUNT(places))
    memset(places[which], 0, sizeof(void *));
  w->has_no_places = which == COUNT(places);
  return which <= COUNT(places);
}

static void adopt_results(workbench *w, const workbench *maker) {
  w->other_context = maker->other_context;
  w->matrix = maker->matrix;
  w->dense = maker->dense;
  w->plan = w->plan ? w->plan : maker->plan;
  w->solver = w->solver ? w->solver : maker->solver;
  w->qr = w->qr ? w->qr : maker->qr;
  w->factor = w->factor ? w->factor : maker->factor;
}

/* A call that succeeds had no use for that operand, or takes NULL for it. */
TEST(every_operation_refuses_null_for_what_it_needs) {
  if (backend != SPARGEL_BACKEND_CPU)
    SKIP("these checks come before any back end");
  const inputs *given = new_inputs(5, 4);
  for (const operation *op = operations; op; op = op->next) {
    int refusals = 0;
    for (int which = 0, more = true; more; which++) {
      workbench *w = open_workbench(op, given, context), lacking = *w;
      inputs in = *given;
      lacking.in = &in;
      more = withhold(which, &in, &lacking);
      spargel_status status = more ? op->call(&lacking) : SPARGEL_OK;
      if (status != SPARGEL_OK)
        FAILS(status, SPARGEL_INVALID_ARGUMENT, "NULL");
      refusals += status != SPARGEL_OK;
      adopt_results(w, &lacking);
      close_workbench(w);
    }
    assert_true(refusals > 0);
  }
  case_in_hand[0] = 0;
}

typedef struct {
  pthread_t thread;
  spargel_context *context;
  const operation *op;
  workbench *bench;
  spargel_status status;
} caller;

static void *make_call(void *data) {
  caller *self = data;
  self->status = self->op->call(self->bench);
  return NULL;
}

TEST(every_operation_gives_the_same_bits_on_threads_that_share_its_inputs) {
  const inputs *given = new_inputs(12, 40);
  caller callers[2];
  for (int i = 0; i < COUNT(callers); i++) {
    spargel_context **own = new_context();
    OK(spargel_context_create(SIZED(spargel_context_options, .backend = backend), own));
    callers[i].context = *own;
  }
  for (const operation *op = operations; op; op = op->next) {
    uint32_t alone = outcome_of(op, given);
    for (caller *c = callers; c < callers + COUNT(callers); c++) {
      c->op = op;
      c->bench = open_workbench(op, given, c->context);
    }
    for (caller *c = callers; c < callers + COUNT(callers); c++)
      assert_int_equal(pthread_create(&c->thread, NULL, make_call, c), 0);
    for (caller *c = callers; c < callers + COUNT(callers); c++)
      pthread_join(c->thread, NULL);
    for (caller *c = callers; c < callers + COUNT(callers); c++) {
      OK(c->status);
      assert_int_equal(fingerprint(c->bench, false), alone);
      close_workbench(c->bench);
    }
  }
  case_in_hand[0] = 0;
}
