/* NumPy's .npy format: a mark, a version, the length of a header, the header, which is a Python
 * dictionary, and then the elements' bytes. */
#ifndef SPG_NPY_H
#define SPG_NPY_H

#include "io/lines.h"
#include "io/triplets.h"

#define SPG_NPY_MARK "\x93NUMPY"

/* Reads the .npy file that `lines` has just opened. Its messages name the file. */
spargel_status spg_read_npy(spg_lines *lines, const spg_read_request *request,
                            spg_triplets *triplets);

#endif
