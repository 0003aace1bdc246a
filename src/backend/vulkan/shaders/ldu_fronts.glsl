// What the shaders of Cholesky, LDL^T and LU share: the structs of vulkan/ldu_tasks.h and
// backend/ldu_tiles.h, and arithmetic on blocks of 4 x 4. No array has 2^31 elements, so a place is
// an int.
#define ARGUMENTS                                                                                  \
  uint first_group, first_task, batch;                                                             \
  int factor_size, order, workspace_size, vector_count;                                            \
  LEAST_PIVOT
#if DOUBLE
#define LEAST_PIVOT double least_pivot;
#else
#define LEAST_PIVOT float least_pivot;
#endif
#include "common.glsl"
#include "number.glsl"

layout(constant_id = 3) const uint SYMMETRY = 0;
const bool HERMITIAN = SYMMETRY == 0, UNSYMMETRIC = SYMMETRY == 2;

const int TILE = 64, TILE_QUADS = TILE / 4;

// A quad is four elements of a column or a row. Panels are sure to be aligned only to 16 bytes, so
// they are read and written in pieces of that size.
#if DOUBLE && COMPLEX
#define Quad dmat4x2
#define Piece dvec2
#define JOINED(p) Quad(p[0], p[1], p[2], p[3])
#define PIECE_OF(quad, i) quad[i]
const int PIECES = 4;
#elif DOUBLE
#define Quad dvec4
#define Piece dvec2
#define JOINED(p) Quad(p[0], p[1])
#define PIECE_OF(quad, i) Piece(quad[2 * i], quad[2 * i + 1])
const int PIECES = 2;
#elif COMPLEX
#define Quad mat4x2
#define Piece vec4
#define JOINED(p) Quad(p[0], p[1])
#define PIECE_OF(quad, i) Piece(quad[2 * i], quad[2 * i + 1])
const int PIECES = 2;
#else
#define Quad vec4
#define Piece vec4
#define JOINED(p) p[0]
#define PIECE_OF(quad, i) quad
const int PIECES = 1;
#endif

#define FOR_4(i) [[unroll]] for (int i = 0; i < 4; i++)

ARRAY(0, INPUT, uvec4, 16, tasks);
ARRAY(1, INPUT, ivec4, 16, fronts);
ARRAY(2, INPUT, int, 4, part_starts);
ARRAY(3, INPUT, ivec4, 16, parts);
ARRAY(4, FACTOR_ACCESS, Piece, 16, panels);
ARRAY(5, FACTOR_ACCESS, real, REAL_BYTES, pivots);

// ---- Blocks ----

struct Block {
  Quad columns[4];
};

const T ONE = T(pair(1, 0));
const Block ZEROS = Block(Quad[4](Quad(0), Quad(0), Quad(0), Quad(0)));

// The element across the diagonal, if the matrix is symmetric.
T mirrored(T a) {
  return HERMITIAN ? conjugate(a) : a;
}

Quad mirrored(Quad a) {
  return Quad(mirrored(a[0]), mirrored(a[1]), mirrored(a[2]), mirrored(a[3]));
}

Quad scaled(Quad a, T b) {
  return Quad(times(a[0], b), times(a[1], b), times(a[2], b), times(a[3], b));
}

// sum + a b
Quad add_scaled(Quad sum, Quad a, T b) {
#if COMPLEX
  FOR_4(i) {
    sum[i] = fma(a[i].yy, pair(-b.y, b.x), fma(a[i].xx, b, sum[i]));
  }
  return sum;
#else
  return fma(a, Quad(b), sum);
#endif
}

// The elements of `a` from position `first` on, and those of `others` before it.
Quad from_on(int first, Quad a, Quad others) {
  FOR_4(i) {
    a[i] = i >= first ? a[i] : others[i];
  }
  return a;
}

Block transposed(Block a) {
  Block b;
  FOR_4(i) {
    b.columns[i] = Quad(a.columns[0][i], a.columns[1][i], a.columns[2][i], a.columns[3][i]);
  }
  return b;
}

Block sum_of(Block a, Block b) {
  FOR_4(j) {
    a.columns[j] += b.columns[j];
  }
  return a;
}

// ---- The workgroup's task, and its front in one matrix of the batch ----

struct Task {
  int tile, side, row, column, from, to;
} task;

struct Front {
  int panel, side_size, update, first_row, size, pivots, first_pivot, first_tile;
} front;

int item; // the matrix

void take_task(uint number) {
  item = int(number % given.batch);
  uvec4 words = AT(tasks, given.first_task + number / given.batch);
  task = Task(int(words.y >> 1), int(words.y & 1), int(words.z & 0xffff), int(words.z >> 16),
              int(words.w & 0xffff), int(words.w >> 16));
  ivec4 a = AT(fronts, 2 * words.x), b = AT(fronts, 2 * words.x + 1);
  front = Front(a.x + item * given.factor_size, a.y, a.z, a.w, b.x, b.y, b.z, b.w);
}

int padded(int rows) {
  return (rows + 3) & ~3;
}

// As spg_strip_place, in strips of this many rows before padding.
int strip_place(int rows, int row, int column) {
  int top = column & -TILE, height = padded(rows) - top;
  return top * (height + (top + TILE) / 2) + (column - top) * height + (row - top);
}

// The first piece of the quad that begins at this row of a panel.
uint panel_place(int side, int row, int column) {
  return uint(front.panel + side * front.side_size + strip_place(front.size, row, column)) / 4 *
         PIECES;
}

// Zeros stand for what lies outside the panel.
Quad panel_quad(int side, int row, int column) {
  Piece pieces[PIECES];
  bool inside = row < front.size && column < front.pivots;
  [[unroll]] for (int i = 0; i < PIECES; i++)
    pieces[i] = inside ? AT(panels, panel_place(side, row, column) + i) : Piece(0);
  return JOINED(pieces);
}

int pivot_place(int column) {
  return item * given.order + front.first_pivot + column;
}

T pivot_at(int column) {
  return column < front.pivots ? LOAD(pivots, pivot_place(column)) : ONE;
}

// ---- The children's parts of a tile ----

struct Part {
  int update, child_row, child_size;
  uvec2 row_mask, column_mask;
  int first_row, first_column;
};

Part part_at(int p) {
  ivec4 places = AT(parts, 3 * p), masks = AT(parts, 3 * p + 1), firsts = AT(parts, 3 * p + 2);
  return Part(places.x, places.z, firsts.z, uvec2(masks.xy), uvec2(masks.zw), firsts.x, firsts.y);
}

// The child's number for row or column i of a tile, or -1 if it has none.
int number_in_child(uvec2 mask, int first, int i) {
  uint word = i < 32 ? mask.x : mask.y, bit = 1U << (i & 31);
  int before = first + (i < 32 ? 0 : bitCount(mask.x)) + bitCount(word & (bit - 1));
  return (word & bit) != 0 ? before : -1;
}
