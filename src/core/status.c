#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[SPG_MESSAGE_BYTES];

void spg_set_message(const char *format, ...) {
  char text[SPG_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(message, text, strlen(text) + 1);
}

const char *spargel_last_error(void) {
  return message;
}

const char *spargel_version(void) {
  return SPARGEL_VERSION;
}

const char *spargel_status_name(spargel_status status) {
  static const char *const names[] = {
      [SPARGEL_OK] = "ok",
      [SPARGEL_INVALID_ARGUMENT] = "invalid_argument",
      [SPARGEL_INDEX_OUT_OF_RANGE] = "index_out_of_range",
      [SPARGEL_TYPE_MISMATCH] = "type_mismatch",
      [SPARGEL_OVERFLOW] = "overflow",
      [SPARGEL_OUT_OF_MEMORY] = "out_of_memory",
      [SPARGEL_UNSUPPORTED] = "unsupported",
      [SPARGEL_NO_DEVICE] = "no_device",
      [SPARGEL_DEVICE_ERROR] = "device_error",
      [SPARGEL_IO_ERROR] = "io_error",
      [SPARGEL_BAD_FILE] = "bad_file",
      [SPARGEL_ZERO_PIVOT] = "zero_pivot",
      [SPARGEL_CALLBACK_FAILED] = "callback_failed",
      [SPARGEL_ITERATION_LIMIT] = "iteration_limit",
      [SPARGEL_STAGNATION] = "stagnation",
      [SPARGEL_BREAKDOWN] = "breakdown",
      [SPARGEL_NOT_POSITIVE_DEFINITE] = "not_positive_definite",
      [SPARGEL_NOT_FINITE] = "not_finite",
      [SPARGEL_CANCELLED] = "cancelled",
      [SPARGEL_SINGULAR] = "singular",
  };
  bool known = (size_t)status < sizeof names / sizeof *names && names[status];
  return known ? names[status] : "unknown";
}
