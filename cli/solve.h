/* The parts of spargel solve. */
#ifndef CLI_SOLVE_H
#define CLI_SOLVE_H

#include "command.h"

enum { LONGEST_MESSAGE = 1024 };

/* One method's go at the system. */
typedef struct {
  bool by_qr;
  spargel_status status;
  char message[LONGEST_MESSAGE];
  spargel_solve_result result; /* for QR, the fields that have a meaning there */
  spargel_qr_info factors;
  spargel_qr_result accuracy;
  double analyze_seconds, factorize_seconds;
} attempt;

typedef struct {
  attempt kept;                   /* the one whose x is in the job */
  char note[2 * LONGEST_MESSAGE]; /* why `auto` tried another method, or left one out */
  double read_seconds, solve_seconds, write_seconds;
  bool written;
  double *history;
  spargel_solve_result iterated; /* what the history belongs to */
} outcome;

/* Whether the attempt left an x, be it a solution or not. */
static inline bool has_x(const attempt *tried) {
  return tried->status == SPARGEL_OK ||
         (tried->status >= SPARGEL_ITERATION_LIMIT && tried->status != SPARGEL_NOT_FINITE);
}

/* Puts x in work->other_x. A failure of the factorization is the attempt's status, and not the exit
 * status that this returns. */
int solve_by_qr(const arguments *given, job *work, attempt *tried);

void print_outcome(const arguments *given, const job *work, const outcome *done);

#endif
