/* spargel map: a function of each entry, alone or with numbers, an array or another matrix. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "choices.h"
#include "command.h"

typedef struct {
  spargel_function function;
  int64_t count;
  spargel_scalar operands[2];
} call;

static int find_function(const arguments *given, const char *name, size_t length, call *parsed) {
  choices all = {0};
  char list[LIST_BYTES];
  for (int i = 0; (all.names[i] = spargel_function_name(i)); i++)
    if (strlen(all.names[i]) == length && strncasecmp(name, all.names[i], length) == 0) {
      parsed->function = i;
      return 0;
    }
  return fail(given, SPARGEL_INVALID_ARGUMENT, "FUNCTION is '%.*s', but must be one of %s",
              (int)length, name, join_names(all.names, ", ", list));
}

/* Reads a number such as -2, 3j or 1+2j, and returns its end. */
static const char *parse_number(const char *text, spargel_scalar *number) {
  char *end, *second_end;
  double first = strtod(text, &end), second = strtod(end, &second_end);
  bool is_imaginary = end > text && *end == 'j';
  bool has_both = second_end > end && strchr("+-", *end) && *second_end == 'j';
  *number =
      is_imaginary ? spargel_complex(0, first) : spargel_complex(first, has_both ? second : 0);
  return has_both ? second_end + 1 : end + is_imaginary;
}

/* Reads NAME, NAME:Y or NAME:Y,Z. As words of their own, negative numbers would be options. */
static int parse_call(const arguments *given, call *parsed) {
  const char *word = given->inputs[1], *next = word + strcspn(word, ":");
  STEP(find_function(given, word, (size_t)(next - word), parsed));
  while (*next == (parsed->count ? ',' : ':') && parsed->count < 2) {
    const char *end = parse_number(next + 1, &parsed->operands[parsed->count++]);
    if (end == next + 1)
      break;
    next = end;
  }
  if (*next)
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "FUNCTION is '%s', but must be like abs, power:0.5 or clip:-1,1", word);
  if (parsed->count && given->inputs[2])
    return fail(given, SPARGEL_INVALID_ARGUMENT, "give either a number after '%s:' or B, not both",
                spargel_function_name(parsed->function));
  return 0;
}

int run_map(const arguments *given, job *work) {
  call parsed = {0};
  if (!given->inputs[1])
    return fail(given, SPARGEL_INVALID_ARGUMENT,
                "map needs a function after the matrix, such as abs");
  STEP(parse_call(given, &parsed));
  STEP(load_matrix(given, work));
  if (given->inputs[2])
    STEP(load_operand(given, given->inputs[2], true, work));
  spargel_convert_options form = {sizeof form, work->shape.format, .flags = SPARGEL_DROP_ZEROS};
  spargel_function function = parsed.function;
  CHECK(given,
        work->B ? spargel_map_pair(work->context, function, work->A, work->B, &form, &work->result)
        : work->b ? spargel_map_with_dense(work->context, function, work->A, work->b, &form,
                                           &work->result)
                  : spargel_map(work->context, function, work->A, parsed.count, parsed.operands,
                                &form, &work->result));
  return write_result(given, work);
}
