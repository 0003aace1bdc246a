/* The report of spargel solve, as text or JSON. */
#include <string.h>

#include "history.h"
#include "report.h"
#include "solve.h"

static spargel_factor_kind last_kind(const spargel_solve_result *result) {
  for (int64_t i = result->phase_count; i-- > 0;)
    if (result->phases[i].end < SPARGEL_PHASE_UNSUITED)
      return result->phases[i].kind;
  return SPARGEL_FACTOR_AUTO;
}

/* A phase that would not fit on the line starts another. */
static void print_note(FILE *stream, const char *note) {
  enum { ROOM = 108 };
  fputs("note        ", stream);
  for (size_t used = 0, length; *note; note += length, used += length) {
    const char *end = strstr(note + 1, "; ");
    length = end ? (size_t)(end - note) : strlen(note);
    bool breaks = used > 0 && used + length > ROOM;
    used = breaks ? 0 : used;
    fprintf(stream, "%s%.*s", breaks ? ";\n           " : "", (int)length - breaks, note + breaks);
  }
  fputc('\n', stream);
}

static void print_chosen_factors(FILE *stream, const job *work,
                                 const spargel_solve_result *result) {
  int64_t rows = work->shape.rows, cols = work->shape.cols;
  fprintf(stream, "method      %s\n", spargel_factor_kind_name(last_kind(result)));
  if (result->rank >= 0)
    fprintf(stream, "rank        %" PRId64 " of %" PRId64 "%s\n", result->rank,
            rows < cols ? rows : cols, result->rank < cols ? "; x has the least norm" : "");
}

static void print_iterations(FILE *stream, const arguments *given, const job *work,
                             const spargel_solve_result *result) {
  fprintf(stream, "method      %s, preconditioner %s%s", spargel_method_name(result->method),
          spargel_precond_name(result->precond),
          given->solve.flags & SPARGEL_MULTICOLOR ? " in multicolour order" : "");
  if (result->shift > 0)
    fprintf(stream, " of A + %g diag(A)", result->shift);
  fputc('\n', stream);
  if (result->iteration_type != vector_type(work))
    fprintf(stream, "precision   %s iterations on the device, refined in %s\n",
            spargel_type_name(result->iteration_type), spargel_type_name(vector_type(work)));
  fprintf(stream, "iterations  %" PRId64, result->iterations);
  if (result->restarts)
    fprintf(stream, " (%" PRId64 " restart%s)", result->restarts, result->restarts > 1 ? "s" : "");
  fputc('\n', stream);
}

static void print_levels(FILE *stream, const outcome *done) {
  const spargel_multigrid_info *first = done->levels;
  fputs("levels      ", stream);
  for (int i = 0; i < done->level_count; i++)
    fprintf(stream, "%s%" PRId64, i ? ", " : "", done->levels[i].rows);
  fprintf(stream, " rows; block size %" PRId64 ", operator complexity %.2f, %.1f MB, cycle in %s\n",
          first->block_size, first->operator_complexity, (double)first->bytes / 1e6,
          spargel_type_name(first->type));
}

static void print_precision(FILE *stream, const job *work, const factor_summary *factors) {
  if (factors->backend != work->device.backend)
    fprintf(stream, "precision   %s factors on the host, since single precision was not enough\n",
            spargel_type_name(factors->type));
  else if (factors->type != vector_type(work))
    fprintf(stream, "precision   %s factors, %s %s\n", spargel_type_name(factors->type),
            is_double(factors->type) ? "since single precision was not enough for a system in"
                                     : "refined in",
            spargel_type_name(vector_type(work)));
}

static void print_cost(FILE *stream, int64_t entries, const char *factor, double flops,
                       int64_t peak_bytes) {
  fprintf(stream, "factors     %" PRId64 " entr%s in %s, %.2e flops, %.1f MB at the peak\n",
          entries, entries == 1 ? "y" : "ies", factor, flops, (double)peak_bytes / 1e6);
}

static void print_pivots(FILE *stream, const spargel_factor_info *info) {
  const struct {
    int64_t count;
    const char *what;
  } counts[] = {{info->pivot_pairs, "of 2 x 2"},
                {info->delayed_pivots, "delayed"},
                {info->perturbed_pivots, "perturbed"}};
  fprintf(stream, "pivoting    %s", spargel_pivoting_name(info->pivoting));
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
    if (counts[i].count)
      fprintf(stream, ", %" PRId64 " pivot%s %s", counts[i].count, counts[i].count == 1 ? "" : "s",
              counts[i].what);
  fprintf(stream, "; the largest multiplier is %.2e\n", info->growth);
}

static void print_determinant(FILE *stream, const job *work, const spargel_determinant *found) {
  fputs("determinant ", stream);
  if (found->sign_re == 0 && found->sign_im == 0)
    fputs("0\n", stream);
  else if (is_complex(vector_type(work)))
    fprintf(stream, "(%.15g%+.15gi) exp(%.15g)\n", found->sign_re, found->sign_im,
            found->log_magnitude);
  else
    fprintf(stream, "%sexp(%.15g)\n", found->sign_re < 0 ? "-" : "", found->log_magnitude);
}

static void print_direct(FILE *stream, const arguments *given, const job *work,
                         const attempt *tried) {
  const direct_report *found = &tried->direct;
  const spargel_factor_info *info = &found->info;
  bool by_qr = info->kind == SPARGEL_FACTOR_QR;
  fprintf(stream, "method      %s, ordering %s\n", spargel_factor_kind_name(info->kind),
          spargel_ordering_name(info->ordering));
  if (!by_qr)
    print_pivots(stream, info);
  if (info->escalations)
    fprintf(stream,
            "escalated   %" PRId64 " time%s, since the earlier factors were not accurate enough\n",
            info->escalations, info->escalations == 1 ? "" : "s");
  print_precision(stream, work, &tried->factors);
  if (info->singular && by_qr)
    fprintf(stream,
            "rank        %" PRId64 " of %" PRId64 ", so A is singular; x has the least norm\n",
            info->rank, info->cols);
  else if (info->singular)
    fprintf(stream, "rank        below %" PRId64 ", so A is singular\n", info->cols);
  if (found->has_inertia)
    fprintf(stream, "inertia     %" PRId64 " positive, %" PRId64 " negative, %" PRId64 " zero\n",
            found->positive, found->negative, found->zero);
  if (given->determinant)
    print_determinant(stream, work, &found->determinant);
  print_cost(stream, info->entries,
             by_qr                             ? "R"
             : info->kind == SPARGEL_FACTOR_LU ? "L and U"
                                               : "L",
             info->flops, info->peak_bytes);
}

static void print_qr(FILE *stream, const arguments *given, const job *work, const attempt *tried) {
  const spargel_qr_info *factors = &tried->qr;
  int64_t rows = work->shape.rows, cols = work->shape.cols;
  fprintf(stream, "method      qr, ordering %s\n", spargel_ordering_name(factors->ordering));
  print_precision(stream, work, &tried->factors);
  fprintf(stream, "rank        %" PRId64 " of %" PRId64 "%s%s\n", factors->rank,
          rows < cols ? rows : cols, factors->rank_in_doubt ? ", which is in doubt" : "",
          factors->rank == cols || given->solve.damping > 0 ? ""
          : given->qr.flags & SPARGEL_QR_BASIC ? "; x is basic: zero at the dependent columns"
                                               : "; x has the least norm");
  print_cost(stream, factors->r_entries, "R", factors->flops, factors->peak_bytes);
  if (factors->dense_rows)
    fprintf(stream, "            %" PRId64 " dense row%s split off\n", factors->dense_rows,
            factors->dense_rows == 1 ? " was" : "s were");
}

static void print_residuals(FILE *stream, const arguments *given, const attempt *tried) {
  const spargel_solve_result *result = &tried->result;
  const spargel_qr_result *accuracy = &tried->accuracy;
  fprintf(stream, "residual    %.2e relative, %.2e absolute (true, recomputed%s)\n",
          result->relative_residual, result->residual,
          given->solve.damping > 0 ? ", damping included" : "");
  if (tried->by == BY_QR)
    fprintf(stream, "            %.2e in the normal equations; ", accuracy->normal_residual);
  if (tried->by != BY_SOLVER)
    fprintf(stream, "%sbackward error %.2e after %" PRId64 " refinement%s\n",
            tried->by == BY_QR ? "" : "            ", accuracy->backward_error,
            accuracy->refinements, accuracy->refinements == 1 ? "" : "s");
  else if (result->method == SPARGEL_METHOD_LSMR)
    fprintf(stream, "            %.2e in the normal equations; |A| >= %.2e, condition >= %.2e\n",
            result->normal_residual, result->a_norm, result->condition);
  else if (result->normal_residual > 0)
    fprintf(stream, "            %.2e in the normal equations\n", result->normal_residual);
}

static bool should_be_ones(const arguments *given, const job *work, const attempt *tried) {
  int64_t rank = tried->by == BY_SOLVER ? tried->result.rank : tried->factors.rank;
  return tried->result.b_norm != 0 && (tried->by != BY_SOLVER || rank >= 0
                                           ? rank == work->shape.cols && given->solve.damping == 0
                                           : tried->result.method != SPARGEL_METHOD_LSMR);
}

static const char *describe_made_b(const arguments *given, const job *work, const attempt *tried) {
  if (tried->result.b_norm == 0)
    return "none given, so b = A*1, which is zero";
  return should_be_ones(given, work, tried) ? "none given, so b = A*1 and x should be all ones"
                                            : "none given, so b = A*1";
}

static void print_text(const arguments *given, const job *work, const outcome *done) {
  FILE *stream = report_stream(given);
  const attempt *kept = &done->kept;
  print_matrix_line(stream, given, work);
  fputs("b           ", stream);
  print_escaped(stream, FOR_TERMINAL,
                given->inputs[1] ? given->inputs[1] : describe_made_b(given, work, kept));
  if (work->right_hand_sides > 1)
    fprintf(stream,
            ": %" PRId64 " right-hand sides; the figures are for column %" PRId64
            " (counting from 0), %s",
            work->right_hand_sides, kept->result.column,
            kept->result.status == SPARGEL_OK ? "which has the largest residual"
                                              : "the first that is not solved");
  fputc('\n', stream);
  print_device_line(stream, work);
  if (*done->note)
    print_note(stream, done->note);
  if (kept->by == BY_QR)
    print_qr(stream, given, work, kept);
  else if (kept->by == BY_DIRECT)
    print_direct(stream, given, work, kept);
  else if (kept->result.method == SPARGEL_METHOD_DIRECT)
    print_chosen_factors(stream, work, &kept->result);
  else
    print_iterations(stream, given, work, &kept->result);
  if (kept->by == BY_SOLVER && done->level_count > 0)
    print_levels(stream, done);
  print_residuals(stream, given, kept);
  if (!given->inputs[1])
    fprintf(stream, "error       %.2e, the largest of |x - 1|%s\n", done->error,
            should_be_ones(given, work, kept) ? "" : "; x need not be all ones");
  fprintf(stream, "time        %.3f s to read, %.3f s to solve", done->read_seconds,
          done->solve_seconds);
  if (kept->by != BY_SOLVER)
    fprintf(stream, " (%.3f to analyse, %.3f to factorize)", kept->analyze_seconds,
            kept->factorize_seconds);
  if (done->written) {
    fprintf(stream, ", %.3f s to write\noutput      ", done->write_seconds);
    print_escaped(stream, FOR_TERMINAL, given->output);
    if (kept->status != SPARGEL_OK)
      fputs(kept->status == SPARGEL_SINGULAR ? " (the least-squares solution)"
            : kept->by != BY_SOLVER          ? " (not a solution)"
                                             : " (an iterate, not a solution)",
            stream);
  }
  fprintf(stream, "\nresult      %s%s\n",
          kept->status == SPARGEL_OK ? "solved" : "not converged: ", kept->message);
}

static void json_qr(json_object *object, const attempt *tried) {
  json_real(object, "rank_tolerance", tried->qr.tolerance);
  json_flag(object, "rank_in_doubt", tried->qr.rank_in_doubt);
  json_text(object, "ordering", spargel_ordering_name(tried->qr.ordering));
  json_count(object, "r_entries", tried->qr.r_entries);
  json_count(object, "dense_rows", tried->qr.dense_rows);
  json_real(object, "flops", tried->qr.flops);
  json_count(object, "peak_bytes", tried->qr.peak_bytes);
  json_real(object, "normal_residual", tried->accuracy.normal_residual);
  json_real(object, "a_norm", tried->accuracy.a_norm);
}

static void json_inertia(json_object *object, const direct_report *found) {
  if (!found->has_inertia) {
    json_text(object, "inertia", NULL);
    return;
  }
  json_key(object, "inertia");
  fprintf(object->stream, "[%" PRId64 ", %" PRId64 ", %" PRId64 "]", found->positive,
          found->negative, found->zero);
}

static void json_direct(json_object *object, const arguments *given, const direct_report *found) {
  const spargel_factor_info *info = &found->info;
  json_text(object, "kind", spargel_factor_kind_name(info->kind));
  json_text(object, "ordering", spargel_ordering_name(info->ordering));
  json_text(object, "pivoting",
            info->kind == SPARGEL_FACTOR_QR ? NULL : spargel_pivoting_name(info->pivoting));
  json_count(object, "pivot_pairs", info->pivot_pairs);
  json_count(object, "delayed_pivots", info->delayed_pivots);
  json_count(object, "perturbed_pivots", info->perturbed_pivots);
  json_real(object, "growth", info->growth);
  json_count(object, "escalations", info->escalations);
  json_flag(object, "singular", info->singular);
  json_inertia(object, found);
  if (given->determinant) {
    json_real(object, "determinant_sign_re", found->determinant.sign_re);
    json_real(object, "determinant_sign_im", found->determinant.sign_im);
    json_real(object, "log_determinant", found->determinant.log_magnitude);
  }
  json_count(object, "factor_entries", info->entries);
  json_real(object, "flops", info->flops);
  json_count(object, "peak_bytes", info->peak_bytes);
}

static void json_factors(json_object *object, const arguments *given, const attempt *tried) {
  if (tried->by == BY_QR)
    json_qr(object, tried);
  else
    json_direct(object, given, &tried->direct);
  json_count(object, "rank", tried->factors.rank);
  json_text(object, "factor_backend", spargel_backend_name(tried->factors.backend));
  json_count(object, "refinements", tried->accuracy.refinements);
  json_real(object, "backward_error", tried->accuracy.backward_error);
  json_real(object, "analyze_seconds", tried->analyze_seconds);
  json_real(object, "factorize_seconds", tried->factorize_seconds);
}

static void json_multigrid(json_object *object, const outcome *done) {
  json_key(object, "levels");
  for (int i = 0; i < done->level_count; i++)
    fprintf(object->stream, "%s{\"rows\": %" PRId64 ", \"entries\": %" PRId64 "}", i ? ", " : "[",
            done->levels[i].rows, done->levels[i].entries);
  fputc(']', object->stream);
  json_count(object, "block_size", done->levels->block_size);
  json_count(object, "near_null_vectors", done->levels->near_null_vectors);
  json_real(object, "operator_complexity", done->levels->operator_complexity);
  json_count(object, "multigrid_bytes", done->levels->bytes);
  json_text(object, "cycle_dtype", spargel_type_name(done->levels->type));
}

static void json_phases(json_object *object, const spargel_solve_result *result) {
  json_key(object, "phases");
  fputc('[', object->stream);
  for (int64_t i = 0; i < result->phase_count; i++) {
    const spargel_solve_phase *phase = &result->phases[i];
    char way[WAY_BYTES];
    fprintf(object->stream,
            "%s{\"way\": \"%s\", \"end\": \"%s\", \"iterations\": %" PRId64 ", \"seconds\": %.3g}",
            i ? ", " : "", name_way(phase, way), spargel_phase_end_name(phase->end),
            phase->iterations, phase->seconds);
  }
  fputc(']', object->stream);
}

static const char *method_name(const arguments *given, const attempt *tried) {
  if (tried->by != BY_SOLVER)
    return factorizing_name(given, tried);
  return last_kind(&tried->result) == SPARGEL_FACTOR_QR ? "qr"
                                                        : spargel_method_name(tried->result.method);
}

static void json_solver(json_object *object, const outcome *done) {
  const spargel_solve_result *result = &done->kept.result;
  json_phases(object, result);
  if (done->level_count > 0)
    json_multigrid(object, done);
  if (result->method == SPARGEL_METHOD_DIRECT)
    json_text(object, "kind", spargel_factor_kind_name(last_kind(result)));
  if (result->rank >= 0)
    json_count(object, "rank", result->rank);
  if (result->method == SPARGEL_METHOD_LSMR || result->rank >= 0) {
    json_real(object, "normal_residual", result->normal_residual);
    json_real(object, "a_norm", result->a_norm);
  }
  if (result->method == SPARGEL_METHOD_LSMR)
    json_real(object, "condition", result->condition);
}

static void print_json(const arguments *given, const job *work, const outcome *done) {
  json_object object = json_open(report_stream(given));
  const attempt *kept = &done->kept;
  const spargel_solve_result *result = &kept->result;
  json_text(&object, "status", spargel_status_name(kept->status));
  json_flag(&object, "converged", kept->status == SPARGEL_OK);
  json_text(&object, "message", kept->status == SPARGEL_OK ? NULL : kept->message);
  json_matrix_and_device(&object, given, work);
  json_text(&object, "b", given->inputs[1] ? given->inputs[1] : "A*1");
  json_count(&object, "right_hand_sides", work->right_hand_sides);
  json_count(&object, "column", result->column);
  json_text(&object, "method", method_name(given, kept));
  json_text(&object, "note", *done->note ? done->note : NULL);
  json_text(&object, "precond", spargel_precond_name(result->precond));
  json_text(&object, "iteration_dtype", spargel_type_name(result->iteration_type));
  json_flag(&object, "refined", is_double(vector_type(work)) && !is_double(result->iteration_type));
  json_count(&object, "iterations", result->iterations);
  json_count(&object, "restarts", result->restarts);
  json_real(&object, "residual", result->residual);
  json_real(&object, "relative_residual", result->relative_residual);
  json_real(&object, "tolerance", result->tolerance);
  if (!given->inputs[1])
    json_real(&object, "error", done->error);
  json_real(&object, "shift", result->shift);
  if (kept->by == BY_SOLVER)
    json_solver(&object, done);
  else
    json_factors(&object, given, kept);
  json_real(&object, "read_seconds", done->read_seconds);
  json_real(&object, "solve_seconds", done->solve_seconds);
  json_real(&object, "write_seconds", done->write_seconds);
  json_text(&object, "output", done->written ? given->output : NULL);
  json_close(&object);
}

void print_outcome(const arguments *given, const job *work, const outcome *done) {
  (given->json ? print_json : print_text)(given, work, done);
}
