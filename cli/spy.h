/* Pictures of a matrix's pattern. */
#ifndef CLI_SPY_H
#define CLI_SPY_H

#include "command.h"

/* CSR on the host. */
typedef struct {
  int64_t rows, cols;
  spargel_type index_type;
  void *offsets, *columns;
} pattern;

static inline int64_t index_at(const pattern *A, const void *indices, int64_t i) {
  return A->index_type == SPARGEL_I32 ? ((const int32_t *)indices)[i]
                                      : ((const int64_t *)indices)[i];
}

void print_spy(FILE *stream, const pattern *A);

typedef struct {
  const pattern *A;
  const char *title;
} spy_plot;

/* Takes a spy_plot, as write_text asks. */
void print_spy_svg(FILE *stream, const void *data);

#endif
