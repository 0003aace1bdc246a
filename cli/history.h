/* A solve's residual after each iteration, as CSV or as an SVG plot. */
#ifndef CLI_HISTORY_H
#define CLI_HISTORY_H

#include "command.h"

typedef struct {
  const double *residuals; /* the first, and one for each iteration */
  int64_t count;
  double b_norm, tolerance;
  const char *title;
} history;

/* These take a history, as write_text asks. */
void print_history_csv(FILE *stream, const void *data);
void print_history_svg(FILE *stream, const void *data);

#endif
