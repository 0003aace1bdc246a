// Runs an index expression (backend/expr.h). A thread takes four positions at once, which shares
// the decoding of each step and keeps four loads in flight. Neighbouring threads have neighbouring
// positions. Short expressions are bound by memory. Needs kind.glsl.

// Whether the expression looks at values. Leaving that out makes the shader much smaller.
layout(constant_id = 3) const bool PROBES = true;

// As spg_expr_op.
const uint INDEX = 0, CONSTANT = 1, LOAD = 2, REAL = 3, IMAG = 4, MAGNITUDE = 5, ADD = 6, SUB = 7,
           MUL = 8, DIV = 9, MOD = 10, SHL = 11, SHR = 12, AND = 13, OR = 14, XOR = 15, MIN = 16,
           MAX = 17, LESS = 18, EQUAL = 19, DIFFER = 20, WHERE = 21, SEARCH = 22;

struct Step {
  uint op, array, immediate, count, kind, unused; // the count and kind are the array's
  int64_t constant;
};

layout(binding = 3) restrict readonly buffer Program {
  Step steps[];
};

// The shader's output may be one of these.
const uint FIRST_ARRAY_SLOT = 4;
ARRAY(4, readonly, uint, 4, array0);
ARRAY(5, readonly, uint, 4, array1);
ARRAY(6, readonly, uint, 4, array2);
ARRAY(7, readonly, uint, 4, array3);
ARRAY(8, readonly, uint, 4, array4);
ARRAY(9, readonly, uint, 4, array5);
ARRAY(10, readonly, uint, 4, array6);
ARRAY(11, readonly, uint, 4, array7);

#define FOUR(data, at) uvec4(data[at.x], data[at.y], data[at.z], data[at.w])

uvec4 words_at(uint array, uvec4 at) {
  switch (array) {
  case 0:
    return FOUR(array0_data, at);
  case 1:
    return FOUR(array1_data, at);
  case 2:
    return FOUR(array2_data, at);
  case 3:
    return FOUR(array3_data, at);
  case 4:
    return FOUR(array4_data, at);
  case 5:
    return FOUR(array5_data, at);
  case 6:
    return FOUR(array6_data, at);
  default:
    return FOUR(array7_data, at);
  }
}

// The bits of four real numbers of the step's array; 32-bit integers keep their sign.
i64vec4 parts_at(Step step, uvec4 i) {
  uint bytes = part_bytes(step.kind);
  uvec4 byte = shift_of(FIRST_ARRAY_SLOT + step.array) + i * bytes, low = uvec4(0), high = low;
  [[dont_unroll]] for (uint word = 0; word * 4 < bytes; word++) {
    low = high;
    high = words_at(step.array, byte / 4 + word);
  }
  if (bytes == 8)
    return i64vec4(u64vec4(high) << 32 | u64vec4(low));
  if (bytes == 2)
    high = high >> (byte & 2) * 8 & 0xffff;
  return is_integer(step.kind) ? i64vec4(ivec4(high)) : i64vec4(high);
}

// REAL, IMAG or MAGNITUDE
i64vec4 probe(Step step, uvec4 i) {
  uint parts = part_count(step.kind);
  i64vec4 re = i64vec4(0), im = re;
  [[dont_unroll]] for (int part = int(parts) - 1; part >= 0; part--) {
    im = re;
    re = parts_at(step, i * parts + part);
  }
  [[dont_unroll]] for (uint item = 0; item < 4; item++) {
    uint64_t a = widened(uint64_t(re.x), step.kind), b = widened(uint64_t(im.x), step.kind);
    re = i64vec4(re.yzw, image_of(step.op == REAL ? a : step.op == IMAG ? b : length_of(a, b)));
    im = im.yzwx;
  }
  return re;
}

i64vec4 look_up(Step step, i64vec4 position) {
  bvec4 inside = lessThan(u64vec4(position), u64vec4(step.count));
  uvec4 i = mix(uvec4(0), uvec4(position), inside);
  if (step.count == 0)
    return i64vec4(0);
  if (PROBES && step.op != LOAD)
    return mix(i64vec4(0), probe(step, i), inside);
  return mix(i64vec4(0), parts_at(step, i), inside);
}

i64vec4 search(Step step, i64vec4 key, i64vec4 from, i64vec4 to) {
  i64vec4 count = i64vec4(step.count);
  ivec4 first = ivec4(clamp(from, i64vec4(0), count)), last = ivec4(clamp(to, i64vec4(0), count));
  for (bvec4 open; any(open = lessThan(first, last));) {
    ivec4 middle = first + ((last - first) >> 1);
    bvec4 below = lessThan(parts_at(step, uvec4(mix(ivec4(0), middle, open))), key);
    first = mix(first, mix(first, middle + 1, below), open);
    last = mix(last, mix(middle, last, below), open);
  }
  return min(i64vec4(last), to);
}

i64vec4 combine(uint op, i64vec4 a, i64vec4 b) {
  switch (op) {
  case ADD:
    return a + b;
  case SUB:
    return a - b;
  case MUL:
    return a * b;
  case DIV:
  case MOD: // Vulkan's own % is undefined for a negative number
    i64vec4 quotient = a / b;
    return op == DIV ? quotient : a - quotient * b;
  case SHL:
    return a << b;
  case SHR:
    return a >> b;
  case AND:
    return a & b;
  case OR:
    return a | b;
  case XOR:
    return a ^ b;
  case MIN:
    return min(a, b);
  case MAX:
    return max(a, b);
  case LESS:
    return i64vec4(lessThan(a, b));
  case EQUAL:
    return i64vec4(equal(a, b));
  default:
    return i64vec4(notEqual(a, b));
  }
}

uvec4 positions_in(uint chunk) {
  return (chunk * 4 + uvec4(0, 1, 2, 3)) * THREADS + THREAD;
}

// Positions past the range do no harm. The stack is named, not indexed, so that it stays in
// registers.
i64vec4 run(uvec4 positions) {
  i64vec4 top = i64vec4(0), second = top, third = top, fourth = top, fifth = top;
  [[dont_unroll]] for (uint s = 0; s < given.step_count; s++) {
    Step step = steps[s];
    if (step.op <= CONSTANT) {
      fifth = fourth, fourth = third, third = second, second = top;
      top = step.constant + i64vec4(step.op == INDEX ? positions : uvec4(0));
    } else if (step.op <= MAGNITUDE) {
      top = look_up(step, top);
    } else if (step.op < WHERE) {
      bool pops = step.immediate == 0;
      top = combine(step.op, pops ? second : top, pops ? top : i64vec4(step.constant));
      if (pops)
        second = third, third = fourth, fourth = fifth;
    } else {
      top = step.op == WHERE ? mix(top, second, notEqual(third, i64vec4(0)))
                             : search(step, third, second, top);
      second = fourth, third = fifth;
    }
  }
  return top;
}
