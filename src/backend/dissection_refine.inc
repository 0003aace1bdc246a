// Refinement, as symbolic/dissect_refine.c does it on the host. A workgroup owns a subgraph, since
// it touches only the separator's surroundings, and a group of lanes owns a vertex that moves. A
// round is bound by its four barriers and the dependent accesses between them.
//
// A vertex's state is its side; times 4, the side that it had in the best round, if it has moved
// since; and times 16, the round in which it last moved. So nothing needs to be undone.

FUNCTION int best_side_of(int state, int best_round) {
  return (state >> 4 > best_round ? state >> 2 : state) & 3;
}

FUNCTION int method_of(int subgraph) {
  return RECORD.task == SPG_TASK_PROJECT ? 1 : 0;
}

// Every thread has a copy.
struct Refiner {
  int states;      // where the method's begin
  int list, other; // where the separator's list begins, and where the next round's will
  int members;     // of the separator
  int capacity;    // of a list, whose end holds the round's movers
  int pass, to, this_round, best_round;
  int to_weight, from_weight, separator_weight;
  int64_t best_cost;
};

FUNCTION int moved_state(Refiner job, int state, int side) {
  return job.this_round << 4 | best_side_of(state, job.best_round) << 2 | side;
}

FUNCTION int64_t cost_of(Refiner job) {
  return spg_cost_of(job.to_weight, job.from_weight, job.separator_weight);
}

// The listed vertices have their own weights as gains, and lose those of their neighbours on the
// far side. If this round has pulled them in, the separator's older members gain their weights.
FUNCTION void update_gains(Refiner job, int list, int count, bool are_new) {
  int bits = given.lane_bits, lane = MEMBER & ((1 << bits) - 1);
  for (int slot = MEMBER >> bits; slot < count; slot += MEMBERS >> bits) {
    int v = AT(lists, list + slot), weight = AT(weights, v), loss = 0;
    for (int k = AT(offsets, v) + lane, end = AT(offsets, v + 1); k < end; k += 1 << bits) {
      int u = AT(neighbours, k), state = AT(states, job.states + u), other_weight = AT(weights, u);
      loss += (state & 3) == 1 - job.to ? other_weight : 0;
      if (are_new && (state & 3) == SPG_SEPARATOR && state >> 4 != job.this_round)
        ATOMIC_ADD(AT(gains, u), weight);
    }
    if (loss > 0)
      ATOMIC_ADD(AT(gains, v), -loss);
  }
}

FUNCTION int priority_of(Refiner job, int v) {
  return spg_move_priority(AT(gains, v), spg_noise(v, job.pass));
}

FUNCTION void find_highest_priority(Refiner job, int turn) {
  int highest = SPG_LOWEST_PRIORITY;
  for (int slot = MEMBER; slot < job.members; slot += MEMBERS)
    highest = max(highest, priority_of(job, AT(lists, job.list + slot)));
  if (MEMBER < job.members)
    ATOMIC_MAX(rounds[turn].highest, highest);
}

FUNCTION void move_out(Refiner job, int turn) {
  for (int slot = MEMBER; slot < job.members; slot += MEMBERS) {
    int v = AT(lists, job.list + slot), place;
    if (priority_of(job, v) == rounds[turn].highest) {
      AT(states, job.states + v) = moved_state(job, AT(states, job.states + v), job.to);
      ATOMIC_ADD(rounds[turn].moving_weight, AT(weights, v));
      place = job.capacity - 1 - ATOMIC_ADD(rounds[turn].moving, 1);
    } else {
      place = ATOMIC_ADD(rounds[turn].staying, 1);
    }
    AT(lists, job.other + place) = v;
  }
}

FUNCTION void pull_in(Refiner job, int turn) {
  int bits = given.lane_bits, lane = MEMBER & ((1 << bits) - 1);
  for (int slot = MEMBER >> bits; slot < rounds[turn].moving; slot += MEMBERS >> bits) {
    int v = AT(lists, job.other + job.capacity - 1 - slot);
    for (int k = AT(offsets, v) + lane, end = AT(offsets, v + 1); k < end; k += 1 << bits) {
      int u = AT(neighbours, k), state = AT(states, job.states + u), weight = AT(weights, u);
      if ((state & 3) != 1 - job.to)
        continue;
      int pulled_state = moved_state(job, state, SPG_SEPARATOR);
      if (ATOMIC_SWAP_IF(AT(states, job.states + u), state, pulled_state) != state)
        continue;
      int place = rounds[turn].staying + ATOMIC_ADD(rounds[turn].pulled, 1);
      ATOMIC_ADD(rounds[turn].pulled_weight, weight);
      AT(lists, job.other + place) = u;
      AT(gains, u) = weight;
    }
  }
}

FUNCTION void clear_round(int turn) {
  if (MEMBER != 0)
    return;
  rounds[turn].highest = SPG_LOWEST_PRIORITY;
  rounds[turn].staying = rounds[turn].moving = rounds[turn].pulled = 0;
  rounds[turn].moving_weight = rounds[turn].pulled_weight = 0;
}

// The round's counts can be read until the next round's first barrier.
FUNCTION Refiner run_round(Refiner job) {
  int turn = ++job.this_round & 1, old_list = job.list;
  find_highest_priority(job, turn);
  MEET();
  clear_round(1 - turn);
  move_out(job, turn);
  MEET();
  pull_in(job, turn);
  MEET();
  update_gains(job, job.other + rounds[turn].staying, rounds[turn].pulled, true);
  MEET();
  job.list = job.other;
  job.other = old_list;
  job.members = rounds[turn].staying + rounds[turn].pulled;
  job.to_weight += rounds[turn].moving_weight;
  job.from_weight -= rounds[turn].pulled_weight;
  job.separator_weight += rounds[turn].pulled_weight - rounds[turn].moving_weight;
  return job;
}

FUNCTION Refiner run_pass(Refiner job, int patience, int64_t most_idle_moves) {
  for (int slot = MEMBER; slot < job.members; slot += MEMBERS) {
    int v = AT(lists, job.list + slot);
    AT(gains, v) = AT(weights, v);
  }
  MEET();
  update_gains(job, job.list, job.members, false);
  MEET();
  int idle_rounds = 0, idle_moves = 0;
  int64_t cost = cost_of(job), least = cost;
  for (int round = 0; job.members > 0 && idle_rounds < patience && idle_moves < most_idle_moves &&
                      !spg_pass_must_end(round, job.this_round, cost, least);
       round++) {
    job = run_round(job);
    cost = cost_of(job);
    idle_rounds = cost < least ? 0 : idle_rounds + 1;
    idle_moves = cost < least ? 0 : idle_moves + rounds[job.this_round & 1].moving;
    least = cost < least ? cost : least;
    if (cost < job.best_cost) {
      job.best_cost = cost;
      job.best_round = job.this_round;
    }
  }
  return job;
}

FUNCTION Refiner begin_refinement(int subgraph) {
  Refiner job;
  job.states = method_of(subgraph) * given.vertices;
  job.list = RECORD.first;
  job.other = given.vertices + RECORD.first;
  job.members = RECORD.members;
  job.capacity = RECORD.vertices;
  job.pass = job.this_round = job.best_round = 0;
  job.to = RECORD.side_weights[1] < RECORD.side_weights[0] ? 1 : 0;
  job.to_weight = RECORD.side_weights[job.to];
  job.from_weight = RECORD.side_weights[1 - job.to];
  job.separator_weight = RECORD.side_weights[SPG_SEPARATOR];
  job.best_cost = cost_of(job);
  clear_round(1);
  return job;
}

FUNCTION void refine(int subgraph) {
  Refiner job = begin_refinement(subgraph);
  for (int idle = 0; job.pass < SPG_MOST_PASSES && job.this_round < SPG_MOST_ROUNDS &&
                     idle < SPG_MOST_IDLE_PASSES;
       job.pass++) {
    int64_t before = job.best_cost;
    job = run_pass(job, RECORD.patience, spg_most_idle_moves(job.members, idle));
    idle = spg_pass_has_gained(before, job.best_cost) ? 0 : idle + 1;
    int weight = job.to_weight;
    job.to_weight = job.from_weight;
    job.from_weight = weight;
    job.to = 1 - job.to;
  }
  if (MEMBER == 0) {
    RECORD.costs[method_of(subgraph)] = job.best_cost;
    RECORD.best_rounds[method_of(subgraph)] = job.best_round;
  }
}
