/* The matrix is cut into cells, and each is shaded by its share of the fullest cell's entries. */
#include "spy.h"

#include <math.h>
#include <string.h>

#include "report.h"

enum { TERMINAL_CELLS = 64, SVG_CELLS = 256, SVG_PIXELS = 768 };

typedef struct {
  int height, width;
  int64_t fullest;
  int64_t counts[SVG_CELLS][SVG_CELLS];
} picture;

static int cell_of(int64_t index, int64_t extent, int cells) {
  return (int)fmin((double)index * cells / (double)extent, cells - 1);
}

/* A very thin matrix is drawn wider than it is, so that it can be seen. */
static int cells_for(int64_t extent, int64_t longer, int most) {
  double cells = fmax(ceil(most * (double)extent / (double)longer), most / 8.0);
  return (int)fmin(cells, (double)extent);
}

static const picture *draw(const pattern *A, int most_down, int most_across) {
  static picture drawn; /* too large for a stack */
  int64_t longer = A->rows > A->cols ? A->rows : A->cols;
  memset(&drawn, 0, sizeof drawn);
  if (A->rows == 0 || A->cols == 0)
    return &drawn;
  drawn.height = cells_for(A->rows, longer, most_down);
  drawn.width = cells_for(A->cols, longer, most_across);
  for (int64_t row = 0; row < A->rows; row++) {
    int64_t *line = drawn.counts[cell_of(row, A->rows, drawn.height)];
    for (int64_t k = index_at(A, A->offsets, row); k < index_at(A, A->offsets, row + 1); k++) {
      int64_t count = ++line[cell_of(index_at(A, A->columns, k), A->cols, drawn.width)];
      drawn.fullest = count > drawn.fullest ? count : drawn.fullest;
    }
  }
  return &drawn;
}

/* From 0 to 1, on a scale that keeps sparse cells visible. */
static double shade_of(const picture *drawn, int y, int x) {
  return drawn->counts[y][x] ? sqrt((double)drawn->counts[y][x] / (double)drawn->fullest) : 0;
}

static void print_border(FILE *stream, int width) {
  fputc('+', stream);
  for (int x = 0; x < width; x++)
    fputc('-', stream);
  fputs("+\n", stream);
}

void print_spy(FILE *stream, const pattern *A) {
  static const char shades[] = " .:+*#";
  /* A character is about twice as tall as it is wide. */
  const picture *drawn = draw(A, TERMINAL_CELLS / 2, TERMINAL_CELLS);
  print_border(stream, drawn->width);
  for (int y = 0; y < drawn->height; y++) {
    fputc('|', stream);
    for (int x = 0; x < drawn->width; x++)
      fputc(shades[(int)ceil(shade_of(drawn, y, x) * (double)(strlen(shades) - 1))], stream);
    fputs("|\n", stream);
  }
  print_border(stream, drawn->width);
}

void print_spy_svg(FILE *stream, const void *data) {
  const spy_plot *plot = data;
  const picture *drawn = draw(plot->A, SVG_CELLS, SVG_CELLS);
  int width = drawn->width ? drawn->width : 1, height = drawn->height ? drawn->height : 1;
  int cell = SVG_PIXELS / (width > height ? width : height);
  fprintf(stream,
          "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
          "viewBox=\"0 0 %d %d\" shape-rendering=\"crispEdges\" fill=\"#14532d\">\n<title>",
          width * cell, height * cell, width, height);
  print_escaped(stream, FOR_XML, plot->title);
  fprintf(stream, "</title>\n<rect width=\"%d\" height=\"%d\" fill=\"white\"/>\n", width, height);
  for (int y = 0; y < drawn->height; y++)
    for (int x = 0; x < drawn->width; x++)
      if (drawn->counts[y][x])
        fprintf(stream, "<rect x=\"%d\" y=\"%d\" width=\"1\" height=\"1\" opacity=\"%.2f\"/>\n", x,
                y, 0.25 + 0.75 * shade_of(drawn, y, x));
  fputs("</svg>\n", stream);
}
