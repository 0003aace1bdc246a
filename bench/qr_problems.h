/* The QR benchmarks' systems, on the host and on the device. */
#ifndef BENCH_QR_PROBLEMS_H
#define BENCH_QR_PROBLEMS_H

#include "qr_system.h"

typedef struct {
  const bench *run;
  qr_system host;
  spargel_matrix *A;
  spargel_dense *b, *x;
} qr_problem;

/* In f64, with a random b. A file or a gallery: problem keeps its own values. */
qr_problem load_qr_problem(const bench *run, const char *name);
void free_qr_problem(qr_problem *p);

/* Keeps what a process does once, such as loading kernels, out of the times for `p`. */
void warm_up(const qr_problem *p, void (*solve)(const qr_problem *, int), int setting);

/* The qr_error of the problem's x. A large one is reported as a fault. */
double checked_qr_error(const qr_problem *p, int64_t rank);

#endif
