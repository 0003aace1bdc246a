/* Includes the file that LOOPS names, for each type that factors may have. */

#define NAME(f) f##_f32
#define REAL float
#define PARTS 1
#include LOOPS

#define NAME(f) f##_f64
#define REAL double
#define PARTS 1
#include LOOPS

#define NAME(f) f##_cf32
#define REAL float
#define PARTS 2
#include LOOPS

#define NAME(f) f##_cf64
#define REAL double
#define PARTS 2
#include LOOPS
