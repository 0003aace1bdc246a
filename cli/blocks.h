/* Extracted blocks as text. */
#ifndef CLI_BLOCKS_H
#define CLI_BLOCKS_H

#include "command.h"

/* `type` is a vector_type, or SPARGEL_I8 for the bytes of a comparison. */
void print_blocks(FILE *stream, const spargel_block_batch *batch, spargel_type type);

/* Takes the spargel_block_batch of all sets, as write_text asks. */
void print_shapes_csv(FILE *stream, const void *data);

#endif
