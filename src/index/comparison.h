/* A comparison with a threshold, as a range of keys. */
#ifndef SPG_COMPARISON_H
#define SPG_COMPARISON_H

#include "backend/extraction.h"

/* For values of a real type, and a threshold that is no NaN. */
spg_key_range spg_key_range_for(spargel_type type, spargel_comparison comparison, double threshold);

#endif
