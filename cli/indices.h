/* Indices as users write them: from 0, and negative from the end. Each is checked against `extent`
 * here, where its place in the text is known. Lists last as long as the job. */
#ifndef CLI_INDICES_H
#define CLI_INDICES_H

#include "command.h"

/* Reads start:stop:step, a list or @FILE, from the option `name`. NULL means all. */
int parse_index(const arguments *given, job *work, const char *name, const char *spec,
                int64_t extent, spargel_index *index);

/* FILE if `spec` is @FILE, and otherwise NULL. */
const char *list_file(const char *spec);

/* Reads a file with a set on each line. */
int read_sets(const arguments *given, job *work, const char *path, int64_t extent,
              spargel_sets *sets);

#endif
