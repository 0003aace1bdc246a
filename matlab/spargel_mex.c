/* The gateway of the class `spargel`, in the C API that MATLAB and Octave share, which keeps real
 * and imaginary parts apart. The class checks shapes and indices, and is the only caller.
 *
 *   results = spargel_mex(command, arguments...)
 *
 * A matrix is known by its number in a table. Indices are int64 and count from 0; ':' is all. */
#include <stdio.h>
#include <string.h>

#include "gateway.h"

static const char *precond_name(int i) {
  return spargel_precond_name(i);
}

static const char *function_name(int i) {
  return spargel_function_name(i);
}

static const char *which_name(int i) {
  return spargel_which_name(i);
}

static spargel_index index_of(const mxArray *list) {
  if (mxIsChar(list))
    return (spargel_index){.size = sizeof(spargel_index)};
  return (spargel_index){sizeof(spargel_index), SPARGEL_LIST, SPARGEL_I64,
                         (int64_t)mxGetNumberOfElements(list), mxGetData(list)};
}

/* Indices of 32 bits are quicker, and every device takes them. */
static const void *narrowed(const mwIndex *indices, size_t count) {
  int32_t *narrow = mxCalloc(count + 1, sizeof *narrow);
  for (size_t k = 0; k < count; k++)
    narrow[k] = (int32_t)indices[k];
  return narrow;
}

static void download_indices(const void *from, spargel_type type, size_t count, mwIndex *to) {
  for (size_t k = 0; k < count; k++)
    to[k] =
        (mwIndex)(type == SPARGEL_I32 ? ((const int32_t *)from)[k] : ((const int64_t *)from)[k]);
}

/* ---- The commands. Each comment gives the arguments. ---- */

typedef const mxArray *const *arguments;

/* sparse matrix, back end, device number */
static void from_sparse(arguments in, mxArray **out) {
  _Static_assert(sizeof(mwIndex) == sizeof(int64_t), "build with -largeArrayDims");
  spargel_context *context = open_device(in[1], in[2]);
  size_t rows = mxGetM(in[0]), cols = mxGetN(in[0]), entries = (size_t)mxGetJc(in[0])[cols];
  bool complex = mxIsComplex(in[0]), fits = (rows | cols | entries) < INT32_MAX;
  spargel_matrix_desc desc = {.size = sizeof desc,
                              .format = SPARGEL_CSC,
                              .value_type = type_for(complex),
                              .index_type = fits ? SPARGEL_I32 : SPARGEL_I64,
                              .rows = (int64_t)rows,
                              .cols = (int64_t)cols,
                              .entries = (int64_t)entries,
                              .offsets = fits ? narrowed(mxGetJc(in[0]), cols + 1) : mxGetJc(in[0]),
                              .row_indices =
                                  fits ? narrowed(mxGetIr(in[0]), entries) : mxGetIr(in[0]),
                              .values = values_of(in[0], entries, complex)};
  spargel_matrix **by_columns = &new_temporary()->matrix, *made;
  must(spargel_matrix_create(context, &desc, by_columns));
  must(spargel_convert(context, *by_columns, NULL, &made, NULL));
  out[0] = keep(context, made);
}

/* A */
static void to_sparse(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  bool complex = is_complex(A);
  spargel_convert_options options = form(complex);
  options.format = SPARGEL_CSC;
  spargel_matrix **by_columns = &new_temporary()->matrix;
  must(spargel_convert(A.context, A.matrix, &options, by_columns, NULL));
  spargel_matrix_desc desc = describe(*by_columns);
  size_t cols = (size_t)desc.cols, entries = (size_t)desc.entries;
  out[0] =
      mxCreateSparse((mwSize)desc.rows, (mwSize)cols, (mwSize)(entries ? entries : 1), complex);
  void *offsets = mxCalloc(cols + 1, sizeof(int64_t)),
       *rows = mxCalloc(entries + 1, sizeof(int64_t));
  double *values = complex ? mxCalloc(2 * entries + 1, sizeof *values) : mxGetPr(out[0]);
  must(spargel_matrix_download(A.context, *by_columns, offsets, rows, NULL, values));
  download_indices(offsets, desc.index_type, cols + 1, mxGetJc(out[0]));
  download_indices(rows, desc.index_type, entries, mxGetIr(out[0]));
  if (complex)
    split_pairs(values, entries, out[0]);
}

/* A */
static void release(arguments in, mxArray **out) {
  discard(in[0]);
}

/* A */
static void name_device(arguments in, mxArray **out) {
  spargel_device_info info = {.size = sizeof info};
  char name[32];
  must(spargel_context_describe(operand(in[0]).context, &info));
  snprintf(name, sizeof name, "%s:%d", spargel_backend_name(info.backend), info.device);
  out[0] = mxCreateString(name);
}

/* Nothing. The result has a line for each device that is present. */
static void list_devices(arguments in, mxArray **out) {
  spargel_device_info info = {.size = sizeof info};
  char names[BACKENDS * MOST_DEVICES * NAME_BYTES] = "", *end = names;
  for (int backend = SPARGEL_BACKEND_CPU; backend < BACKENDS; backend++)
    for (int number = 0;
         number < MOST_DEVICES && spargel_device_describe(backend, number, &info) == SPARGEL_OK;
         number++)
      end += snprintf(end, NAME_BYTES, "%s:%d\n", spargel_backend_name(backend), number);
  out[0] = mxCreateString(names);
}

/* A, the lowest diagonal to keep and the highest */
static void select_band(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_matrix *made;
  must(spargel_select_band(A.context, A.matrix, (int64_t)mxGetScalar(in[1]),
                           (int64_t)mxGetScalar(in[2]), NULL, &made, NULL));
  out[0] = keep(A.context, made);
}

/* A, spargel_op */
static void apply_op(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_convert_options options = form(is_complex(A));
  options.op = (spargel_op)mxGetScalar(in[1]);
  spargel_matrix *made;
  must(spargel_convert(A.context, A.matrix, &options, &made, NULL));
  out[0] = keep(A.context, made);
}

/* A, rows, columns, whether to reshape and not to resize */
static void change_shape(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  int64_t rows = (int64_t)mxGetScalar(in[1]), cols = (int64_t)mxGetScalar(in[2]);
  /* In CSR, S(:) would need an offset for every element of S. */
  spargel_convert_options options = {sizeof options, cols == 1 ? SPARGEL_COO : SPARGEL_CSR};
  spargel_matrix *made;
  must(mxGetScalar(in[3]) != 0
           ? spargel_reshape(A.context, A.matrix, rows, cols, SPARGEL_COLUMN_MAJOR, &options, &made)
           : spargel_resize(A.context, A.matrix, rows, cols, NULL, &made));
  out[0] = keep(A.context, made);
}

/* A, rows, columns */
static void select_part(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_index rows = index_of(in[1]), cols = index_of(in[2]);
  spargel_matrix *made;
  must(spargel_select(A.context, A.matrix, &rows, &cols, NULL, &made, NULL));
  out[0] = keep(A.context, made);
}

/* A, rows, columns, and a scalar or else [] and a matrix */
static void assign_part(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_index rows = index_of(in[1]), cols = index_of(in[2]);
  bool is_scalar = !mxIsEmpty(in[3]);
  spargel_convert_options options =
      form(is_complex(A) || (is_scalar ? mxIsComplex(in[3]) : is_complex(operand(in[4]))));
  spargel_matrix *made;
  must(is_scalar ? spargel_assign_scalar(A.context, A.matrix, &rows, &cols, scalar_of(in[3]),
                                         &options, &made)
                 : spargel_assign(A.context, A.matrix, &rows, &cols, operand(in[4]).matrix,
                                  &options, &made));
  out[0] = keep(A.context, made);
}

/* A, rows, columns */
static void get_points(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_index rows = index_of(in[1]), cols = index_of(in[2]);
  spargel_dense *values = new_dense(A.context, rows.count, 1, is_complex(A), NULL);
  must(spargel_get_points(A.context, A.matrix, &rows, &cols, values));
  out[0] = downloaded(A.context, values);
}

/* A, rows, columns, a column of values */
static void set_points(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_index rows = index_of(in[1]), cols = index_of(in[2]);
  spargel_convert_options options = form(is_complex(A) || mxIsComplex(in[3]));
  spargel_matrix *made;
  must(spargel_set_points(A.context, A.matrix, &rows, &cols,
                          uploaded(A.context, in[3], mxIsComplex(in[3])), &options, &made));
  out[0] = keep(A.context, made);
}

/* a row or a column of matrices */
static void concatenate(arguments in, mxArray **out) {
  size_t count = mxGetNumberOfElements(in[0]);
  const spargel_matrix **blocks = mxCalloc(count, sizeof(spargel_matrix *));
  for (size_t k = 0; k < count; k++)
    blocks[k] = stored_at(mxGetPr(in[0])[k]).matrix;
  spargel_context *context = operand(in[0]).context;
  spargel_matrix *made;
  must(spargel_concatenate(context, (int64_t)mxGetM(in[0]), (int64_t)mxGetN(in[0]), blocks, NULL,
                           &made));
  out[0] = keep(context, made);
}

/* A, one of the characters + - . * k for a sum, a difference, and the elementwise, matrix and
 * Kronecker products, B */
static void combine(arguments in, mxArray **out) {
  stored A = operand(in[0]), B = operand(in[2]);
  char how[2] = "";
  mxGetString(in[1], how, sizeof how);
  spargel_convert_options options = form(is_complex(A) || is_complex(B));
  spargel_matrix *made;
  if (*how == '*')
    must(spargel_spgemm(A.context, A.matrix, B.matrix, &options, &made, NULL));
  else if (*how == '.') /* the union of the patterns, since 0 * Inf is a NaN */
    must(spargel_map_pair(A.context, SPARGEL_FUNCTION_MULTIPLY, A.matrix, B.matrix, &options,
                          &made));
  else if (*how == 'k')
    must(spargel_kron(A.context, A.matrix, B.matrix, &options, &made));
  else
    must(spargel_add(A.context, spargel_real(1), A.matrix, spargel_real(*how == '+' ? 1 : -1),
                     B.matrix, &options, &made));
  out[0] = keep(A.context, made);
}

/* A, the name of a function, and its operand: a scalar, a full matrix, or [] for abs, real
 * and imag */
static void map(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_function function = choice(function_name, in[1]);
  size_t count = mxGetNumberOfElements(in[2]);
  spargel_scalar value = count == 1 ? scalar_of(in[2]) : spargel_real(0);
  spargel_convert_options options = form(count > 0 && (is_complex(A) || mxIsComplex(in[2])));
  spargel_matrix *made;
  must(count > 1
           ? spargel_map_with_dense(A.context, function, A.matrix,
                                    uploaded(A.context, in[2], mxIsComplex(in[2])), &options, &made)
           : spargel_map(A.context, function, A.matrix, (int64_t)count, &value, &options, &made));
  out[0] = keep(A.context, made);
}

/* A, a full matrix, the spargel_op for A */
static void multiply(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_matrix_desc shape = describe(A.matrix);
  spargel_spmm_options options = {sizeof options, (spargel_op)mxGetScalar(in[2])};
  bool complex = is_complex(A) || mxIsComplex(in[1]);
  int64_t cols = (int64_t)mxGetN(in[1]);
  spargel_dense *X = uploaded(A.context, in[1], complex);
  spargel_dense *Y =
      new_dense(A.context, options.op_A ? shape.cols : shape.rows, cols, complex, NULL);
  spargel_scalar one = spargel_real(1), zero = spargel_real(0);
  must(cols == 1 ? spargel_spmv(A.context, options.op_A, one, suited(A, complex), X, zero, Y)
                 : spargel_spmm(A.context, one, suited(A, complex), X, zero, Y, &options));
  out[0] = downloaded(A.context, Y);
}

/* A, the dimension to sum over */
static void sum(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_matrix_desc shape = describe(A.matrix);
  bool down = mxGetScalar(in[1]) == 1;
  spargel_dense *sums =
      new_dense(A.context, down ? shape.cols : shape.rows, 1, is_complex(A), NULL);
  must(spargel_reduce(A.context, SPARGEL_REDUCE_SUM, down ? SPARGEL_EACH_COLUMN : SPARGEL_EACH_ROW,
                      A.matrix, sums, NULL));
  out[0] = downloaded(A.context, sums);
}

/* A, a full matrix. The second result says that A is singular. */
static void divide(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  bool complex = is_complex(A) || mxIsComplex(in[1]);
  spargel_factor **factor = &new_temporary()->factor;
  must(spargel_factor_create(A.context, suited(A, complex), NULL, factor));
  spargel_dense *X =
      new_dense(A.context, describe(A.matrix).cols, (int64_t)mxGetN(in[1]), complex, NULL);
  spargel_status status =
      spargel_factor_solve(*factor, SPARGEL_OP_NONE, uploaded(A.context, in[1], complex), X, NULL);
  if (status != SPARGEL_SINGULAR)
    must(status);
  out[0] = downloaded(A.context, X);
  out[1] = mxCreateLogicalScalar(status == SPARGEL_SINGULAR);
}

/* A device that lacks double precision iterates in single, so these two convert `count` reals. */
static bool download_reals(const spargel_request *request, bool single, size_t count, double *to) {
  float *narrow = single ? mxCalloc(count + 1, sizeof *narrow) : NULL;
  spargel_status status =
      spargel_dense_download(request->context, request->x, single ? (void *)narrow : to);
  for (size_t k = 0; single && k < count; k++)
    to[k] = narrow[k];
  mxFree(narrow);
  return status == SPARGEL_OK;
}

static bool upload_reals(const spargel_request *request, bool single, size_t count,
                         const double *from) {
  float *narrow = single ? mxCalloc(count + 1, sizeof *narrow) : NULL;
  for (size_t k = 0; single && k < count; k++)
    narrow[k] = (float)from[k];
  spargel_status status =
      spargel_dense_upload(request->context, request->y, single ? (const void *)narrow : from);
  mxFree(narrow);
  return status == SPARGEL_OK;
}

/* Applies a preconditioner that is one of the language's functions. */
static int call_back(void *function, const spargel_request *request) {
  spargel_dense_desc desc = {.size = sizeof desc};
  spargel_dense_describe(request->x, &desc);
  bool complex = desc.type == SPARGEL_CF64 || desc.type == SPARGEL_CF32;
  bool single = desc.type != type_for(complex);
  size_t count = (size_t)desc.rows, reals = complex ? 2 * count : count;
  mxArray *in[] = {function, mxCreateDoubleMatrix((mwSize)count, 1, complex)}, *out = NULL;
  double *values = complex ? mxCalloc(reals, sizeof *values) : mxGetPr(in[1]);
  bool failed = !download_reals(request, single, reals, values);
  if (complex)
    split_pairs(values, count, in[1]);
  failed = failed || !call_function(in, &out) || !mxIsDouble(out) || mxIsSparse(out) ||
           mxGetNumberOfElements(out) != count || (mxIsComplex(out) && !complex);
  double *answer = failed ? NULL : values_of(out, count, complex);
  failed = failed || !upload_reals(request, single, reals, answer);
  if (complex) {
    mxFree(values);
    mxFree(answer);
  }
  mxDestroyArray(in[1]);
  if (out)
    mxDestroyArray(out);
  return failed;
}

/* A, b, rtol, iterations, a preconditioner's name or function, the first x. The results are x, the
 * status' name, the relative residual, the iterations and the residuals' history. */
static void conjugate_gradients(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  bool complex = is_complex(A) || mxIsComplex(in[1]) || mxIsComplex(in[5]);
  spargel_solve_options options = {.size = sizeof options,
                                   .method = SPARGEL_METHOD_CG,
                                   .rtol = mxGetScalar(in[2]),
                                   .max_iterations = (int64_t)mxGetScalar(in[3]),
                                   .flags = SPARGEL_INITIAL_GUESS};
  enum { LONGEST_HISTORY = 1 << 20 };
  options.history_capacity =
      1 + (options.max_iterations < LONGEST_HISTORY ? options.max_iterations : LONGEST_HISTORY);
  out[4] = mxCreateDoubleMatrix((mwSize)options.history_capacity, 1, mxREAL);
  options.history = mxGetPr(out[4]);
  if (mxIsChar(in[4])) {
    options.precond = choice(precond_name, in[4]);
  } else {
    options.precondition = call_back;
    options.precondition_data = (void *)in[4];
  }
  spargel_solve_result result = {.size = sizeof result};
  spargel_dense *b = uploaded(A.context, in[1], complex), *x = uploaded(A.context, in[5], complex);
  spargel_status status = spargel_solve(A.context, suited(A, complex), b, x, &options, &result);
  if (status < SPARGEL_ITERATION_LIMIT || status == SPARGEL_CANCELLED)
    must(status);
  out[0] = downloaded(A.context, x);
  out[1] = mxCreateString(spargel_status_name(status));
  out[2] = mxCreateDoubleScalar(result.relative_residual);
  out[3] = mxCreateDoubleScalar((double)result.iterations);
}

/* A, B or [], the count, which end, a shift or [], rtol, the iterations, the size of the basis, a
 * vector to start from or [], and whether to treat a real A as complex. The results are the values,
 * the vectors, and how many have converged. */
static void find_eigenvalues(arguments in, mxArray **out) {
  stored A = operand(in[0]);
  spargel_eigenproblem problem = {sizeof problem, suited(A, mxGetScalar(in[9]) != 0),
                                  mxIsEmpty(in[1]) ? NULL : operand(in[1]).matrix};
  spargel_eigen_options options = {.size = sizeof options,
                                   .which = choice(which_name, in[3]),
                                   .rtol = mxGetScalar(in[5]),
                                   .max_iterations = (int64_t)mxGetScalar(in[6]),
                                   .basis_size = (int64_t)mxGetScalar(in[7])};
  if (!mxIsEmpty(in[8]))
    options.start = uploaded(A.context, in[8], mxIsComplex(in[8]));
  if (!mxIsEmpty(in[4])) {
    options.transform = SPARGEL_TRANSFORM_SHIFT_INVERT;
    options.shift_re = scalar_of(in[4]).re;
    options.shift_im = scalar_of(in[4]).im;
  }
  spargel_eigen_result result = {.size = sizeof result};
  spargel_dense **values = &new_temporary()->dense;
  spargel_dense **vectors = &new_temporary()->dense;
  spargel_status status = spargel_eigen(A.context, &problem, (int64_t)mxGetScalar(in[2]), &options,
                                        values, vectors, &result);
  if (status != SPARGEL_ITERATION_LIMIT && status != SPARGEL_STAGNATION)
    must(status);
  out[0] = downloaded(A.context, *values);
  out[1] = downloaded(A.context, *vectors);
  out[2] = mxCreateDoubleScalar((double)result.converged);
}

static const struct {
  const char *name;
  void (*run)(arguments in, mxArray **out);
  int inputs, outputs;
} commands[] = {{"from_sparse", from_sparse, 3, 1},
                {"to_sparse", to_sparse, 1, 1},
                {"release", release, 1, 0},
                {"device", name_device, 1, 1},
                {"op", apply_op, 2, 1},
                {"shape", change_shape, 4, 1},
                {"select", select_part, 3, 1},
                {"assign", assign_part, 5, 1},
                {"get_points", get_points, 3, 1},
                {"set_points", set_points, 4, 1},
                {"concatenate", concatenate, 1, 1},
                {"combine", combine, 3, 1},
                {"map", map, 3, 1},
                {"band", select_band, 3, 1},
                {"devices", list_devices, 0, 1},
                {"multiply", multiply, 3, 1},
                {"sum", sum, 2, 1},
                {"divide", divide, 2, 2},
                {"cg", conjugate_gradients, 6, 5},
                {"eigen", find_eigenvalues, 10, 3}};

/* The file stays loaded, since matrices outlive `clear mex`. */
void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
  char name[NAME_BYTES] = "";
  if (nrhs > 0)
    mxGetString(prhs[0], name, sizeof name);
  begin_call();
  if (!mexIsLocked())
    mexLock();
  for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
    if (strcmp(name, commands[i].name) == 0 && nrhs == commands[i].inputs + 1 &&
        (nlhs == commands[i].outputs || nlhs + commands[i].outputs == 1)) {
      commands[i].run(prhs + 1, plhs);
      free_temporaries();
      return;
    }
  fail("invalid_argument", "spargel_mex is only for the class spargel");
}
