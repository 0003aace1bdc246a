/* The command line. */
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"

void print_usage(FILE *stream) {
  fputs("usage: spargel devices\n"
        "       spargel info A.mtx [--svg spy.svg] [--plan]\n"
        "       spargel convert A.mtx -o B.mtx [--op OP] [--drop T] [--to coordinate|array]\n"
        "       spargel multiply A.mtx B.mtx -o C.mtx [--op OP]\n"
        "       spargel solve A.mtx [b.mtx] [-o x.mtx] [solver options]\n"
        "\n"
        "Inputs are Matrix Market files, gzipped or not, or generated problems such as\n"
        "gallery:poisson3d:100. B and b may be plain lists of numbers. Without b, solve\n"
        "uses b = A*1. -o - writes to standard output.\n"
        "\n"
        "Solver options:\n"
        "  --method auto|cg|minres|bicgstab|gmres|lsmr\n"
        "                                auto: LSMR (least squares) if A is not square, CG or\n"
        "                                MINRES if it is Hermitian, and otherwise BiCGSTAB\n"
        "  --precond auto|none|jacobi|block-jacobi|ilu0|ic0|chebyshev\n"
        "                                auto: Jacobi unless the diagonal has a zero\n"
        "  --restart N                   GMRES's iterations between restarts; default: 30\n"
        "  --damping D                   LSMR minimizes |b - Ax|^2 + D^2 |x|^2\n"
        "  --block-size N                of block-jacobi; default: 4, or that of --format\n"
        "  --degree N                    of chebyshev; default: 4\n"
        "  --multicolor                  order ilu0 or ic0 by colours: quicker on a GPU\n"
        "  --rtol R, --atol A            stop at |b - Ax| <= max(R |b|, A); if neither is\n"
        "                                given, R is 1e-8, or 1e-5 in single precision\n"
        "  --maxiter N                   default: 10 times the shorter side, at least 10000\n"
        "  --x0 FILE                     the initial guess\n"
        "  --mixed-precision             iterate in single precision, and refine to double\n"
        "  --history FILE                each iteration's residual, as CSV; or a plot, for .svg\n"
        "\n"
        "Other options:\n"
        "  --op none|transpose|conjugate-transpose|conjugate    use op(A)\n"
        "  --drop T                      leave out entries of absolute value T or less\n"
        "  --plan                        say how a packed product would encode A\n"
        "  --format csr|csc|coo|bsr:N|sliced-ell[:N]|blocked-ell:N\n"
        "                                A's format on the device; N is the block size or slice "
        "height\n"
        "  --dtype f32|f64|cf32|cf64     default: f64, or cf64 if an input is complex\n"
        "          f16|bf16|cf16|cbf16   for A alone, with single-precision vectors\n"
        "          i8|i32                for A alone, with i32 vectors\n"
        "  --backend auto|cpu|cuda|vulkan    default: the best device present\n"
        "  --device N                    which of that back end's devices\n"
        "  --threads N                   CPU threads\n"
        "  --json                        report as one JSON object\n"
        "  --help, --version\n"
        "\n"
        "Exit status: 0 done, 1 not converged, 2 bad input or usage.\n",
        stream);
}

static const char *const methods[] = {"auto", "cg", "bicgstab", "gmres", "minres", "lsmr", NULL};
static const char *const preconds[] = {"auto", "none", "jacobi",    "block-jacobi",
                                       "ilu0", "ic0",  "chebyshev", NULL};
static const char *const ops[] = {"none", "transpose", "conjugate-transpose", "conjugate", NULL};
static const char *const file_layouts[] = {"coordinate", "array", NULL};

const char *method_name(spargel_method method) {
  return methods[method];
}

const char *precond_name(spargel_precond precond) {
  return preconds[precond];
}

/* The letters stand for the options in `commands` below. */
static const struct option options[] = {
    {"output", required_argument, NULL, 'o'},  {"svg", required_argument, NULL, 's'},
    {"method", required_argument, NULL, 'm'},  {"precond", required_argument, NULL, 'p'},
    {"rtol", required_argument, NULL, 'r'},    {"atol", required_argument, NULL, 'a'},
    {"maxiter", required_argument, NULL, 'n'}, {"restart", required_argument, NULL, 'R'},
    {"damping", required_argument, NULL, 'L'}, {"block-size", required_argument, NULL, 'b'},
    {"degree", required_argument, NULL, 'g'},  {"multicolor", no_argument, NULL, 'C'},
    {"x0", required_argument, NULL, 'x'},      {"mixed-precision", no_argument, NULL, 'M'},
    {"history", required_argument, NULL, 'H'}, {"op", required_argument, NULL, 'O'},
    {"dtype", required_argument, NULL, 'T'},   {"backend", required_argument, NULL, 'B'},
    {"device", required_argument, NULL, 'D'},  {"threads", required_argument, NULL, 'J'},
    {"json", no_argument, NULL, 'j'},          {"plan", no_argument, NULL, 'P'},
    {"format", required_argument, NULL, 'F'},  {"drop", required_argument, NULL, 'd'},
    {"to", required_argument, NULL, 't'},      {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},       {NULL, 0, NULL, 0}};

static const struct {
  const char *name, *options;
  int fewest_inputs, most_inputs;
} commands[] = {{"devices", "j", 0, 0},
                {"info", "sPTBDJj", 1, 1},
                {"convert", "oOdtFTBDJj", 1, 1},
                {"multiply", "oOFTBDJj", 2, 2},
                {"solve", "ompranRLbgCxMHFTBDJj", 1, 2}};

static bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

static bool complain(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fputs("spargel: ", stderr);
  vfprintf(stderr, format, values);
  fputs("\nTry 'spargel --help'.\n", stderr);
  va_end(values);
  return false;
}

static const char *name_of(int letter) {
  const struct option *option = options;
  while (option->val != letter)
    option++;
  return option->name;
}

static bool parse_choice(int letter, const char *const *names, int *choice) {
  char list[256] = "";
  for (int i = 0; names[i]; i++) {
    if (strcasecmp(optarg, names[i]) == 0) {
      *choice = i;
      return true;
    }
    snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "", names[i]);
  }
  return complain("--%s is '%s', but must be one of %s", name_of(letter), optarg, list);
}

static bool parse_type(spargel_type *type) {
  static const char *const names[] = {"f32",     "f64",     "cf32",      "cf64",       "f16",
                                      "bf16",    "cf16",    "cbf16",     "i8",         "i32",
                                      "float32", "float64", "complex64", "complex128", NULL};
  static const spargel_type types[] = {SPARGEL_F32, SPARGEL_F64,  SPARGEL_CF32, SPARGEL_CF64,
                                       SPARGEL_F16, SPARGEL_BF16, SPARGEL_CF16, SPARGEL_CBF16,
                                       SPARGEL_I8,  SPARGEL_I32};
  int choice = 0;
  bool known = parse_choice('T', names, &choice);
  *type = types[choice % (sizeof types / sizeof *types)]; /* NumPy's names repeat the first four */
  return known;
}

static bool parse_backend(spargel_backend *backend) {
  const char *names[8] = {NULL};
  for (int i = 0; spargel_backend_name(i); i++)
    names[i] = spargel_backend_name(i);
  return parse_choice('B', names, (int *)backend);
}

static bool parse_tolerance(int letter, double *value) {
  char *end;
  *value = strtod(optarg, &end);
  return (end > optarg && !*end && *value >= 0 && isfinite(*value)) ||
         complain("--%s is '%s', but must be a number such as 1e-8", name_of(letter), optarg);
}

static bool parse_count(int letter, double least, double most, int64_t *value) {
  char *end;
  double number = strtod(optarg, &end);
  if (end == optarg || *end || number != floor(number) || number < least || number > most)
    return complain("--%s is '%s', but must be a whole number from %g to %g", name_of(letter),
                    optarg, least, most);
  *value = (int64_t)number;
  return true;
}

static bool parse_device(int *device) {
  int64_t number = 0;
  bool valid = parse_count('D', 0, 1024, &number);
  *device = (int)number;
  return valid;
}

/* NAME or NAME:N */
static bool parse_format(spargel_convert_options *format) {
  static const char *const names[] = {"csr",        "coo",         "csc", "bsr",
                                      "sliced-ell", "blocked-ell", NULL};
  char *size = optarg;
  int choice = 0;
  strsep(&size, ":");
  if (!parse_choice('F', names, &choice))
    return false;
  *format = (spargel_convert_options){.format = SPARGEL_CSR + choice};
  bool sliced = format->format == SPARGEL_SLICED_ELL, padded = format->format >= SPARGEL_BSR;
  if (size && !padded)
    return complain("--format %s takes no size", names[choice]);
  if (!size)
    return sliced || !padded ||
           complain("--format %s needs a block size, as in %s:4", names[choice], names[choice]);
  optarg = size;
  return parse_count('F', 1, 1 << 15, sliced ? &format->slice_height : &format->block_size);
}

static bool parse_file_layout(bool *dense) {
  int choice = 0;
  bool known = parse_choice('t', file_layouts, &choice);
  *dense = choice == 1;
  return known;
}

static bool parse_option(int letter, arguments *parsed) {
  switch (letter) {
  case 'o':
  case 's':
    parsed->output = optarg;
    return *optarg || complain("--%s needs a file name", name_of(letter));
  case 'H':
    parsed->history = optarg;
    return (*optarg && strcmp(optarg, "-") != 0) || complain("--history needs a file name");
  case 'm':
    return parse_choice(letter, methods, (int *)&parsed->solve.method);
  case 'p':
    return parse_choice(letter, preconds, (int *)&parsed->solve.precond);
  case 'O':
    return parse_choice(letter, ops, (int *)&parsed->op);
  case 'r':
    return parse_tolerance(letter, &parsed->solve.rtol);
  case 'a':
    return parse_tolerance(letter, &parsed->solve.atol);
  case 'n':
    return parse_count(letter, 1, 1e15, &parsed->solve.max_iterations);
  case 'R':
    return parse_count(letter, 1, 1000, &parsed->solve.restart);
  case 'L':
    return parse_tolerance(letter, &parsed->solve.damping);
  case 'b':
    return parse_count(letter, 1, 32, &parsed->solve.block_size);
  case 'g':
    return parse_count(letter, 1, 100, &parsed->solve.degree);
  case 'J':
    return parse_count(letter, 1, 1024, &parsed->context.threads);
  case 'D':
    return parse_device(&parsed->context.device);
  case 'T':
    return parse_type(&parsed->type);
  case 'B':
    return parse_backend(&parsed->context.backend);
  case 'F':
    return parse_format(&parsed->format);
  case 't':
    return parse_file_layout(&parsed->dense);
  case 'd':
    parsed->drop = true;
    return parse_tolerance(letter, &parsed->drop_tolerance);
  case 'x':
    parsed->guess = optarg;
    return true;
  default:
    parsed->solve.flags |= letter == 'M' ? SPARGEL_MIXED_PRECISION : 0;
    parsed->solve.flags |= letter == 'C' ? SPARGEL_MULTICOLOR : 0;
    parsed->json |= letter == 'j';
    parsed->plan |= letter == 'P';
    parsed->help |= letter == 'h';
    parsed->version |= letter == 'V';
    return true;
  }
}

static bool take_command(char **words, int count, const char *used, arguments *parsed) {
  size_t i = 0, known = sizeof commands / sizeof *commands;
  while (i < known && strcmp(words[0], commands[i].name) != 0)
    i++;
  if (i == known)
    return complain("'%s' is not a command", words[0]);
  parsed->command = words[0];
  char stray = used[strspn(used, commands[i].options)];
  if (stray)
    return complain("--%s does not apply to %s", name_of(stray), parsed->command);
  if (count - 1 < commands[i].fewest_inputs)
    return complain("%s needs %s", parsed->command,
                    commands[i].fewest_inputs == 1 ? "a matrix" : "a matrix and what to multiply");
  if (count - 1 > commands[i].most_inputs)
    return complain("'%s' is one input too many for %s", words[commands[i].most_inputs + 1],
                    parsed->command);
  for (int input = 0; input < count - 1; input++)
    parsed->inputs[input] = words[input + 1];
  return true;
}

/* An option that would do nothing is more likely a mistake than meant. */
static bool check_solver_options(const char *used, const spargel_solve_options *solve) {
  const struct {
    int letter;
    bool applies;
    const char *needs;
  } rules[] = {{'R', solve->method == SPARGEL_METHOD_GMRES, "--method gmres"},
               {'L', solve->method == SPARGEL_METHOD_LSMR || solve->method == SPARGEL_METHOD_AUTO,
                "--method lsmr"},
               {'b', solve->precond == SPARGEL_PRECOND_BLOCK_JACOBI, "--precond block-jacobi"},
               {'g', solve->precond == SPARGEL_PRECOND_CHEBYSHEV, "--precond chebyshev"},
               {'C',
                solve->precond == SPARGEL_PRECOND_ILU0 || solve->precond == SPARGEL_PRECOND_IC0,
                "--precond ilu0 or ic0"}};
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
    if (strchr(used, rules[i].letter) && !rules[i].applies)
      return complain("--%s needs %s", name_of(rules[i].letter), rules[i].needs);
  return true;
}

static bool check_combination(const char *used, const arguments *parsed) {
  if (strpbrk(used, "ra") && parsed->solve.rtol == 0 && parsed->solve.atol == 0)
    return complain("--rtol or --atol must be above 0");
  if (parsed->history && parsed->output && strcmp(parsed->history, parsed->output) == 0)
    return complain("--history and -o name the same file");
  if ((strcmp(parsed->command, "multiply") == 0 || strcmp(parsed->command, "convert") == 0) &&
      !parsed->output)
    return complain("%s needs -o FILE, or -o - for standard output", parsed->command);
  return true;
}

bool parse_arguments(int count, char **words, arguments *parsed) {
  *parsed = (arguments){.context.size = sizeof parsed->context, .solve.size = sizeof parsed->solve};
  char used[sizeof options / sizeof *options] = "";
  for (int letter; (letter = getopt_long(count, words, "o:h", options, NULL)) != -1;) {
    if (letter == '?') { /* getopt_long has said why */
      fputs("Try 'spargel --help'.\n", stderr);
      return false;
    }
    if (!parse_option(letter, parsed))
      return false;
    if (!strchr(used, letter))
      used[strlen(used)] = (char)letter;
  }
  if (parsed->help || parsed->version)
    return true;
  if (optind == count) {
    print_usage(stderr);
    return false;
  }
  return take_command(words + optind, count - optind, used, parsed) &&
         check_solver_options(used, &parsed->solve) && check_combination(used, parsed);
}
