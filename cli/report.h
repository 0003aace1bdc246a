/* Text for terminals, JSON and SVG. File names and messages stay text in all three. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "command.h"

typedef enum { FOR_TERMINAL, FOR_JSON, FOR_XML } destination;

/* Escapes what would act on the destination, and replaces bytes that are not UTF-8. */
void print_escaped(FILE *stream, destination where, const char *text);

/* One line on standard error. */
void print_error(const char *message);

/* A JSON object on one line: open it, add members, close it. */
typedef struct {
  FILE *stream;
  bool has_members;
} json_object;

json_object json_open(FILE *stream);
void json_key(json_object *object, const char *key); /* the caller prints the value */
void json_text(json_object *object, const char *key, const char *value);
void json_count(json_object *object, const char *key, int64_t value);
void json_real(json_object *object, const char *key, double value); /* null unless finite */
void json_flag(json_object *object, const char *key, bool value);
void json_close(json_object *object);

/* Where reports go: standard output, unless a result is written there. */
FILE *report_stream(const arguments *given);

/* The lines or members that begin every report on a matrix. */
void print_matrix_line(FILE *stream, const arguments *given, const job *work);
void print_device_line(FILE *stream, const job *work);
void json_matrix_and_device(json_object *object, const arguments *given, const job *work);

/* The whole report of a subcommand that has written a result of this shape. */
void report_written(const arguments *given, const job *work, int64_t rows, int64_t cols);

double seconds_now(void);

#endif
