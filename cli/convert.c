/* spargel convert */
#include "command.h"

int run_convert(const arguments *given, job *work) {
  spargel_convert_options options = given->format;
  options.op = given->op;
  STEP(load_matrix(given, work));
  STEP(convert_matrix(given, work, options));
  work->result = work->A;
  work->A = NULL;
  return write_result(given, work);
}
