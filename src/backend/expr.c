/* Builds expressions, folding constants so that back ends run fewer steps. */
#include "backend/expr.h"

enum { TOO_LARGE = SPG_EXPR_DEPTH + 1 };

static uint8_t slot_for(spg_expr *expr, spg_array array) {
  for (int i = 0; i < expr->array_count; i++) {
    spg_array known = expr->arrays[i];
    if (known.buffer == array.buffer && known.offset == array.offset &&
        known.count == array.count && known.type == array.type)
      return (uint8_t)i;
  }
  if (expr->array_count == SPG_EXPR_ARRAYS) {
    expr->depth = TOO_LARGE;
    return 0;
  }
  expr->arrays[expr->array_count] = array;
  return (uint8_t)expr->array_count++;
}

static bool reads_array(spg_expr_op op) {
  return (op >= SPG_EX_LOAD && op <= SPG_EX_MAGNITUDE) || op == SPG_EX_SEARCH;
}

static void add_step(spg_expr *expr, spg_expr_step step, spg_array array) {
  if (reads_array(step.op))
    step.array = slot_for(expr, array);
  if (expr->step_count == SPG_EXPR_STEPS)
    expr->depth = TOO_LARGE;
  else
    expr->steps[expr->step_count++] = step;
}

/* Appends an operand, which runs with `below` values already on the stack. */
static void add_operand(spg_expr *expr, const spg_expr *operand, int below) {
  for (int i = 0; i < operand->step_count; i++)
    add_step(expr, operand->steps[i], operand->arrays[operand->steps[i].array]);
  expr->depth = (int)spg_max(expr->depth, below + operand->depth);
}

static bool is_lone(const spg_expr *expr, spg_expr_op op) {
  return expr->step_count == 1 && expr->steps[0].op == op;
}

static bool changes_nothing(spg_expr_op op, int64_t constant) {
  if (op == SPG_EX_MUL || op == SPG_EX_DIV)
    return constant == 1;
  return constant == 0 && (op == SPG_EX_ADD || op == SPG_EX_SUB || op == SPG_EX_SHL ||
                           op == SPG_EX_SHR || op == SPG_EX_OR);
}

spg_expr spg_expr_leaf(spg_expr_op op, int64_t constant) {
  return (spg_expr){.steps = {{.op = op, .constant = constant}}, .step_count = 1, .depth = 1};
}

spg_expr spg_expr_lookup(spg_expr_op op, spg_array array, spg_expr position) {
  add_step(&position, (spg_expr_step){.op = op}, array);
  return position;
}

spg_expr spg_expr_binary(spg_expr_op op, spg_expr a, spg_expr b) {
  spg_expr_step step = {.op = op};
  if (is_lone(&b, SPG_EX_CONSTANT)) {
    step.immediate = true;
    step.constant = b.steps[0].constant;
    if (changes_nothing(op, step.constant))
      return a;
    if (op == SPG_EX_ADD && is_lone(&a, SPG_EX_INDEX))
      return spg_expr_leaf(SPG_EX_INDEX, a.steps[0].constant + step.constant);
  } else {
    add_operand(&a, &b, 1);
  }
  add_step(&a, step, (spg_array){0});
  return a;
}

spg_expr spg_expr_ternary(spg_expr_op op, spg_array array, spg_expr a, spg_expr b, spg_expr c) {
  add_operand(&a, &b, 1);
  add_operand(&a, &c, 2);
  add_step(&a, (spg_expr_step){.op = op}, array);
  return a;
}
