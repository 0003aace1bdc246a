#include "multiply/functions.h"

#include "backend/maps.h"

enum {
  TAKES_REAL = 1,
  TAKES_SCALARS = 2, /* its operands are the same for every element */
  GIVES_REAL = 4,
  GIVES_FRACTIONS = 8, /* of integers too */
  IS_PREDICATE = 16
};

static const struct {
  const char *name;
  int operands, traits;
} functions[] = {
    [SPARGEL_FUNCTION_COPY] = {"copy", 0},
    [SPARGEL_FUNCTION_NEGATIVE] = {"negative", 0},
    [SPARGEL_FUNCTION_CONJUGATE] = {"conjugate", 0},
    [SPARGEL_FUNCTION_REAL] = {"real", 0, GIVES_REAL},
    [SPARGEL_FUNCTION_IMAG] = {"imag", 0, GIVES_REAL},
    [SPARGEL_FUNCTION_ABS] = {"abs", 0, GIVES_REAL},
    [SPARGEL_FUNCTION_SIGN] = {"sign", 0},
    [SPARGEL_FUNCTION_RINT] = {"rint", 0},
    [SPARGEL_FUNCTION_FLOOR] = {"floor", 0, TAKES_REAL},
    [SPARGEL_FUNCTION_CEIL] = {"ceil", 0, TAKES_REAL},
    [SPARGEL_FUNCTION_TRUNC] = {"trunc", 0, TAKES_REAL},
    [SPARGEL_FUNCTION_SQRT] = {"sqrt", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_EXP] = {"exp", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_EXPM1] = {"expm1", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_LOG] = {"log", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_LOG1P] = {"log1p", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_SIN] = {"sin", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_TAN] = {"tan", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_ARCSIN] = {"arcsin", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_ARCTAN] = {"arctan", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_SINH] = {"sinh", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_TANH] = {"tanh", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_ARCSINH] = {"arcsinh", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_ARCTANH] = {"arctanh", 0, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_ISNAN] = {"isnan", 0, GIVES_REAL | IS_PREDICATE},
    [SPARGEL_FUNCTION_ISINF] = {"isinf", 0, GIVES_REAL | IS_PREDICATE},
    [SPARGEL_FUNCTION_ADD] = {"add", 1},
    [SPARGEL_FUNCTION_SUBTRACT] = {"subtract", 1},
    [SPARGEL_FUNCTION_MULTIPLY] = {"multiply", 1},
    [SPARGEL_FUNCTION_DIVIDE] = {"divide", 1, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_FLOOR_DIVIDE] = {"floor_divide", 1, TAKES_REAL},
    [SPARGEL_FUNCTION_REMAINDER] = {"remainder", 1, TAKES_REAL},
    [SPARGEL_FUNCTION_POWER] = {"power", 1, GIVES_FRACTIONS},
    [SPARGEL_FUNCTION_MINIMUM] = {"minimum", 1},
    [SPARGEL_FUNCTION_MAXIMUM] = {"maximum", 1},
    [SPARGEL_FUNCTION_EQUAL] = {"equal", 1, GIVES_REAL | IS_PREDICATE},
    [SPARGEL_FUNCTION_NOT_EQUAL] = {"not_equal", 1, GIVES_REAL | IS_PREDICATE},
    [SPARGEL_FUNCTION_LESS] = {"less", 1, GIVES_REAL | IS_PREDICATE},
    [SPARGEL_FUNCTION_LESS_EQUAL] = {"less_equal", 1, GIVES_REAL | IS_PREDICATE},
    [SPARGEL_FUNCTION_GREATER] = {"greater", 1, GIVES_REAL | IS_PREDICATE},
    [SPARGEL_FUNCTION_GREATER_EQUAL] = {"greater_equal", 1, GIVES_REAL | IS_PREDICATE},
    [SPARGEL_FUNCTION_WRAP_SIGNED] = {"wrap_signed", 1, TAKES_REAL | TAKES_SCALARS},
    [SPARGEL_FUNCTION_WRAP_UNSIGNED] = {"wrap_unsigned", 1, TAKES_REAL | TAKES_SCALARS},
    [SPARGEL_FUNCTION_ROUND] = {"round", 1, TAKES_SCALARS},
    [SPARGEL_FUNCTION_CLIP] = {"clip", 2, TAKES_SCALARS},
};

const char *spargel_function_name(spargel_function function) {
  return (unsigned)function < sizeof functions / sizeof *functions ? functions[function].name
                                                                   : NULL;
}

bool spg_is_predicate(spargel_function function) {
  return functions[function].traits & IS_PREDICATE;
}

spargel_status spg_check_function(spargel_function function, int64_t count, bool is_elementwise) {
  static const char *const counts[] = {"no operand", "one operand", "two operands"};
  const char *name = spargel_function_name(function);
  SPG_REQUIRE(name, "function is %d, which names no function", (int)function);
  SPG_REQUIRE(!is_elementwise || !(functions[function].traits & TAKES_SCALARS),
              "function is %s, which takes only scalar operands", name);
  SPG_REQUIRE(count == functions[function].operands,
              "function is %s, which takes %s besides A, but is given %" PRId64, name,
              counts[functions[function].operands], count);
  return SPARGEL_OK;
}

static spargel_type real_type(spargel_type type) {
  return type == SPARGEL_CF64    ? SPARGEL_F64
         : type == SPARGEL_CF32  ? SPARGEL_F32
         : type == SPARGEL_CF16  ? SPARGEL_F16
         : type == SPARGEL_CBF16 ? SPARGEL_BF16
                                 : type;
}

spargel_status spg_begin_function(spg_build *job, const spargel_convert_options *options,
                                  spargel_function function, spargel_matrix *like, uint64_t allowed,
                                  bool *is_complex) {
  spargel_type type = like->values.type;
  int traits = functions[function].traits;
  if (spg_is_complex(type) && traits & TAKES_REAL)
    return SPG_FAIL(SPARGEL_TYPE_MISMATCH,
                    "function is %s, which is not defined for complex values",
                    functions[function].name);
  like->values.type = spg_is_integer(type) && traits & GIVES_FRACTIONS ? SPARGEL_F64
                      : traits & GIVES_REAL                            ? real_type(type)
                                                                       : type;
  SPG_TRY(spg_begin_build(job, options, like, allowed | SPARGEL_DROP_ZEROS));
  /* With a complex result, the root or the logarithm of a negative number is no NaN. */
  *is_complex = spg_is_complex(type) || (spg_is_complex(job->options.value_type) &&
                                         traits & GIVES_FRACTIONS && !spg_is_basic(function));
  return SPARGEL_OK;
}
