/* Turns triplets into a sorted matrix on the device. */
#ifndef SPG_ASSEMBLE_H
#define SPG_ASSEMBLE_H

#include "io/triplets.h"

/* Makes CSR, or COO of a hypersparse matrix, with repeated entries summed. It may free the
 * triplets' arrays early. `index_type` may be the default. */
spargel_status spg_assemble_triplets(spargel_context *context, spg_triplets *triplets,
                                     spargel_type index_type, spargel_matrix **matrix);

#endif
