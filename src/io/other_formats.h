/* Names the formats that users mistake for Matrix Market. As in fields.h, messages give the cause
 * alone. Both functions take the first block of a file that has no banner. */
#ifndef SPG_OTHER_FORMATS_H
#define SPG_OTHER_FORMATS_H

#include "io/lines.h"

/* Fails if the text is in a format that is not read at all. */
spargel_status spg_refuse_other_format(spg_text text);

/* Always fails, and says what the text seems to be instead of a sparse matrix. */
spargel_status spg_refuse_as_sparse(spg_text text);

#endif
