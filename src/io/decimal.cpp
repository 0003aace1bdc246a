/* fast_float is all in its headers, so this file needs no C++ library at run time. */
#include "io/decimal.h"

#include <fast_float/fast_float.h>

const char *spg_parse_decimal(const char *first, const char *end, double *value) {
  bool has_plus = end - first > 1 && first[0] == '+' && first[1] != '-'; /* as C allows */
  auto result = fast_float::from_chars(first + has_plus, end, *value);
  return result.ec == std::errc::invalid_argument ? first : result.ptr;
}
