// What the source of nested dissection's steps, which CUDA shares, needs of GLSL.
#define ARGUMENTS                                                                                  \
  int vertices, subgraphs, depth, lane_bits, level, levels, pieces, stripes, coarse_vertices;
#include "common.glsl"

#define int32_t int
#define uint32_t uint
#define SPG_INLINE
#define SPG_INT(x) int(x)

#include "../../dissection_layout.h"
#include "../../dissection_rules.h"

ARRAY(0, INPUT, int, 4, offsets);
ARRAY(1, INPUT, int, 4, neighbours);

#define FUNCTION
#define SHARED shared
#define UNROLLED_FOR [[unroll]] for
#define UNSIGNED uint
#define MEMBER int(gl_LocalInvocationIndex)
#define MEMBERS int(THREADS)
#define MEET_IN_SHARED barrier
#define BIT_COUNT bitCount
#define ATOMIC_ADD atomicAdd
#define ATOMIC_MIN atomicMin
#define ATOMIC_MAX atomicMax
#define ATOMIC_OR atomicOr
#define ATOMIC_SWAP_IF atomicCompSwap

#include "../../dissection_shared.inc"
