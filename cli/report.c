#include "report.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

/* The bytes in the well-formed UTF-8 character that starts here, or 0 (RFC 3629, section 4). */
static int character_length(const unsigned char *text) {
  unsigned char lead = text[0];
  int length = lead < 0x80   ? 1
               : lead < 0xc2 ? 0
               : lead < 0xe0 ? 2
               : lead < 0xf0 ? 3
               : lead < 0xf5 ? 4
                             : 0;
  unsigned char lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  unsigned char highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (int i = 1; i < length; i++, lowest = 0x80, highest = 0xbf)
    if (text[i] < lowest || text[i] > highest)
      return 0;
  return length;
}

void print_escaped(FILE *stream, destination where, const char *text) {
  for (const unsigned char *next = (const unsigned char *)text; *next;) {
    int length = character_length(next);
    bool control = *next < ' ' || *next == 0x7f;
    if (where == FOR_JSON && (control || *next == '"' || *next == '\\'))
      fprintf(stream, "\\u%04x", *next);
    else if (where == FOR_XML && strchr("<>&\"'", *next))
      fprintf(stream, "&#%d;", *next);
    else if (control || length == 0)
      fputc('?', stream);
    else
      fwrite(next, 1, (size_t)length, stream);
    next += length ? length : 1;
  }
}

json_object json_open(FILE *stream) {
  fputc('{', stream);
  return (json_object){stream, false};
}

void json_key(json_object *object, const char *key) {
  fprintf(object->stream, "%s\"%s\": ", object->has_members ? ", " : "", key);
  object->has_members = true;
}

void json_text(json_object *object, const char *key, const char *value) {
  json_key(object, key);
  if (!value) {
    fputs("null", object->stream);
    return;
  }
  fputc('"', object->stream);
  print_escaped(object->stream, FOR_JSON, value);
  fputc('"', object->stream);
}

void json_count(json_object *object, const char *key, int64_t value) {
  json_key(object, key);
  fprintf(object->stream, "%" PRId64, value);
}

void json_real(json_object *object, const char *key, double value) {
  json_key(object, key);
  if (isfinite(value))
    fprintf(object->stream, "%.17g", value);
  else
    fputs("null", object->stream);
}

void json_flag(json_object *object, const char *key, bool value) {
  json_key(object, key);
  fputs(value ? "true" : "false", object->stream);
}

void json_close(json_object *object) {
  fputs("}\n", object->stream);
}

FILE *report_stream(const arguments *given) {
  return writes_to_stdout(given) ? stderr : stdout;
}

void print_error(const char *message) {
  fputs("spargel: ", stderr);
  print_escaped(stderr, FOR_TERMINAL, message);
  fputc('\n', stderr);
}

int fail(const arguments *given, spargel_status status, const char *format, ...) {
  char message[8192];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  print_error(message);
  if (given->json) {
    json_object object = json_open(report_stream(given));
    json_text(&object, "status", spargel_status_name(status));
    json_text(&object, "message", message);
    json_close(&object);
  }
  return EXIT_BAD_INPUT;
}

void print_matrix_line(FILE *stream, const arguments *given, const job *work) {
  fputs("matrix      ", stream);
  print_escaped(stream, FOR_TERMINAL, given->inputs[0]);
  fprintf(stream, ": %" PRId64 " x %" PRId64 ", %" PRId64 " entries, %s\n", work->shape.rows,
          work->shape.cols, work->shape.entries, spargel_type_name(work->shape.value_type));
}

void print_device_line(FILE *stream, const job *work) {
  spargel_device_info device = work->device;
  fprintf(stream, "device      %s: %s", spargel_backend_name(device.backend), device.name);
  if (device.backend == SPARGEL_BACKEND_CPU)
    fprintf(stream, ", %" PRId64 " thread%s", device.processors, device.processors == 1 ? "" : "s");
  fputc('\n', stream);
}

void json_matrix_and_device(json_object *object, const arguments *given, const job *work) {
  spargel_device_info device = work->device;
  json_text(object, "matrix", given->inputs[0]);
  json_count(object, "rows", work->shape.rows);
  json_count(object, "cols", work->shape.cols);
  json_count(object, "entries", work->shape.entries);
  json_text(object, "dtype", spargel_type_name(work->shape.value_type));
  json_text(object, "backend", spargel_backend_name(device.backend));
  json_text(object, "device", device.name);
}

void report_written(const arguments *given, const job *work, int64_t rows, int64_t cols) {
  FILE *stream = report_stream(given);
  if (given->json) {
    json_object object = json_open(stream);
    json_text(&object, "status", spargel_status_name(SPARGEL_OK));
    json_matrix_and_device(&object, given, work);
    json_text(&object, "output", given->output);
    json_count(&object, "output_rows", rows);
    json_count(&object, "output_cols", cols);
    json_close(&object);
  } else if (!writes_to_stdout(given)) {
    print_matrix_line(stream, given, work);
    print_device_line(stream, work);
    fprintf(stream, "output      %" PRId64 " x %" PRId64 ", written to ", rows, cols);
    print_escaped(stream, FOR_TERMINAL, given->output);
    fputc('\n', stream);
  }
}

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
