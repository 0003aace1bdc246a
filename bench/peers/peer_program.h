/* What the programs for copyleft peers share. They do not link Spargel. This also defines bench.h's
 * die and allocate for them. */
#ifndef BENCH_PEER_PROGRAM_H
#define BENCH_PEER_PROGRAM_H

#include "../qr_system.h"

extern const char program_name[]; /* each program defines it */

#define VERSION_TEXT(major, minor, patch) #major "." #minor "." #patch
#define VERSION_OF(major, minor, patch) VERSION_TEXT(major, minor, patch)

/* These print the results as JSON. The caller of begin_result adds fields, each after a comma. */
void begin_results(const char *library, const char *version);
void begin_result(const char *benchmark, const char *matrix);
void end_result(double error);
int end_results(void); /* returns the exit status */

void free_qr_system(qr_system *s);

#endif
