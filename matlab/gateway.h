/* What the gateway's commands are built on. An error goes to the language, and never returns. */
#ifndef SPARGEL_GATEWAY_H
#define SPARGEL_GATEWAY_H

#include <mex.h>
#include <spargel.h>
#include <stdbool.h>

/* These plain names must not meet those of the language's own libraries. */
#pragma GCC visibility push(hidden)

/* ---- calls.c ---- */

enum { NAME_BYTES = 32 };

/* It is freed when the call ends, or fails. */
typedef struct {
  spargel_dense *dense;
  spargel_matrix *matrix;
  spargel_factor *factor;
} temporary;

/* Cancels the library's work after Ctrl-C. */
int monitor(void *data, const char *task, double done);

void begin_call(void);
void free_temporaries(void);
temporary *new_temporary(void);

/* `name` ends the error's identifier. */
_Noreturn void fail(const char *name, const char *cause);
void must(spargel_status status);

/* Calls in[0] with in[1], and returns whether that went well. Its errors must not unwind through
 * the library. */
bool call_function(mxArray **in, mxArray **out);

/* Returns the number that has this name, or fails with a list of all the names. */
int choice(const char *(*name_of)(int), const mxArray *text);

/* ---- matrices.c ---- */

enum { BACKENDS = 4, MOST_DEVICES = 16 };

typedef struct {
  spargel_context *context;
  spargel_matrix *matrix;
} stored;

spargel_context *open_device(const mxArray *backend, const mxArray *number);

/* These three take a matrix's number in the table. */
stored stored_at(double number);
stored operand(const mxArray *number);
void discard(const mxArray *number);

spargel_matrix_desc describe(const spargel_matrix *matrix);
bool is_complex(stored A);

/* Returns the new matrix's number, rows, columns, entries, and whether it is complex. */
mxArray *keep(spargel_context *context, spargel_matrix *matrix);

/* ---- values.c ---- */

spargel_type type_for(bool complex);

/* As in the language's own sparse matrices, a result stores no zeros. */
spargel_convert_options form(bool complex);

spargel_scalar scalar_of(const mxArray *value);

/* Returns the first `count` values in the library's layout. The language frees any copy. */
double *values_of(const mxArray *array, size_t count, bool complex);
void split_pairs(const double *pairs, size_t count, mxArray *array);

/* `given` is NULL for zeros. */
spargel_dense *new_dense(spargel_context *context, int64_t rows, int64_t cols, bool complex,
                         const mxArray *given);
spargel_dense *uploaded(spargel_context *context, const mxArray *given, bool complex);
mxArray *downloaded(spargel_context *context, const spargel_dense *dense);

/* A real matrix and complex vectors go together only through a complex copy. */
spargel_matrix *suited(stored A, bool complex);

#pragma GCC visibility pop

#endif
