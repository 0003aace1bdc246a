/* The one call of fast_float, which is C++. */
#ifndef SPG_DECIMAL_H
#define SPG_DECIMAL_H

#ifdef __cplusplus
extern "C" {
#endif

/* Parses the decimal number, "inf" or "nan" that starts at `first`, correctly rounded and whatever
 * the locale. Returns where it ends, or `first` if there is none. A number that is too large
 * becomes an infinity, and one that is too small becomes zero. */
const char *spg_parse_decimal(const char *first, const char *end, double *value);

#ifdef __cplusplus
}
#endif

#endif
