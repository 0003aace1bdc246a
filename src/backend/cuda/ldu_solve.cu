// The two substitutions with the factors of all fronts, each in one launch. Going forward, a block
// owns a row of tiles and gathers from the children; going back, it owns a strip. It loads each
// tile before it waits for the unknowns that multiply it. The diagonal tiles are inverses, so there
// is no chain within a tile. Memory bounds large factors, and the chain of strips small ones.
#include "backend/cuda/ldu_tasks.cuh"

namespace {

// The threads for each element of a product, and the tiles whose unknowns are fetched together.
constexpr int SHARES = 4;

template <class T> struct Sweep {
  Factors<T> factors;
  const spg_cuda_task *tasks;
  const int32_t *rows;
  T *x, *sums;
  int64_t row_count, count; // of `sums` for one vector, and of the vectors for one matrix
  int64_t first_vector;
  int sets, groups, side;
};

template <class T, int SIZE, int VECTORS> struct SweepTask {
  static constexpr int EACH = SIZE / SHARES;

  struct Space {
    T unknowns[VECTORS][SHARES * SIZE];
    T shares[VECTORS][SHARES * SIZE];
  };

  const Sweep<T> &job;
  Space &space;
  spg_cuda_task task;
  spg_cuda_front front;
  int set, vectors, top;
  const T *panel, *pivots;
  T *x, *sums;
  T elements[EACH], products[VECTORS] = {};

  SPG_DEVICE SweepTask(const Sweep<T> &sweep, Space &shared, bool reversed)
      : job(sweep), space(shared) {
    int ticket = draw_ticket(job.factors.counters), number = ticket / job.sets;
    task = job.tasks[reversed ? (int)gridDim.x / job.sets - 1 - number : number];
    front = job.factors.fronts[task.front];
    set = ticket % job.sets;
    int64_t item = set / job.groups, first = job.first_vector + set % job.groups * VECTORS;
    vectors = VECTORS == 1 ? 1 : (int)min(int64_t{VECTORS}, job.count - first);
    top = task.row * SIZE;
    panel = job.factors.panel(front, SIZE, item, job.side);
    pivots = job.factors.pivots + item * job.factors.order + front.first_pivot;
    x = job.x + (item * job.count + first) * job.factors.order;
    sums = job.sums + (item * job.count + first) * job.row_count;
  }

  SPG_DEVICE T *unknown(int v, int row) const {
    return x + int64_t{v} * job.factors.order + row;
  }

  SPG_DEVICE const T *element(int row, int column) const {
    return panel + spg_strip_place(spg_padded_rows(front.size), SIZE, row, column);
  }

  // Asks the second-level cache for a tile, a line of the cache to each thread.
  SPG_DEVICE void prefetch(int first_row, int first_column) const {
    int row = first_row + (int)threadIdx.x % SHARES * EACH;
    int column = first_column + (int)threadIdx.x / SHARES;
    if (row < front.size && column < front.pivots)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(element(row, column)));
  }

  // Adds this thread's elements times the unknowns from `first` on, which are STRIDE apart.
  template <int STRIDE> SPG_DEVICE void add_products(int first) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      T halves[2] = {};
#pragma unroll
      for (int e = 0; e < EACH; e++)
        halves[e % 2] =
            add_product(halves[e % 2], elements[e], space.unknowns[v][first + e * STRIDE]);
      products[v] = products[v] + (halves[0] + halves[1]);
    }
  }

  // Has each thread put value(v) for each vector at its own place among the unknowns.
  template <class Value> SPG_DEVICE void share_unknowns(bool exists, Value value) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
      space.unknowns[v][threadIdx.x] = exists && v < vectors ? value(v) : T{};
    __syncthreads();
  }
};

// Thread t has row t % SIZE of each tile, and a share of its columns. A front's counter 0 is the
// number of its children's lines that are done, and its first line's that of its own strips.
template <class T, int SIZE, int VECTORS> struct Forward : SweepTask<T, SIZE, VECTORS> {
  using Base = SweepTask<T, SIZE, VECTORS>;
  using Base::Base, Base::EACH, Base::elements, Base::front, Base::job, Base::products, Base::set,
      Base::space, Base::task, Base::top, Base::vectors;

  SPG_DEVICE int first_column() const {
    return (int)threadIdx.x / SIZE * EACH;
  }

  SPG_DEVICE void load_tile(int left) {
    int row = top + (int)threadIdx.x % SIZE, leading = spg_padded_rows(front.size) - left;
    int count = row < front.size ? front.pivots - left - first_column() : 0;
    const T *from = this->element(row, left + first_column());
#pragma unroll
    for (int e = 0; e < EACH; e++)
      elements[e] = e < count ? load(from + e * leading) : T{};
  }

  SPG_DEVICE T *sum(int v, int64_t row) const {
    return this->sums + v * job.row_count + row;
  }

  // The products start as minus the right-hand side. Each share takes some of the children.
  SPG_DEVICE void gather() {
    int i = (int)threadIdx.x % SIZE;
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
      if (threadIdx.x < SIZE && top + i < front.pivots && v < vectors)
        products[v] = -load_fresh(this->unknown(v, front.first_pivot + top + i));
    for (int first = 0; first < task.part_count; first += SHARES) {
      int p = first + (int)threadIdx.x / SIZE;
      const spg_ldu_part &part = job.factors.parts[task.first_part + min(p, task.part_count - 1)];
      int place = p < task.part_count ? place_in_child(part.masks[0], part.firsts[0], i) : -1;
      int64_t row = part.child_row + place;
      if (first == 0)
        await(job.factors.front_counter(set, task.front, 0), front.child_lines);
#pragma unroll
      for (int v = 0; v < VECTORS; v++)
        if (place >= 0 && v < vectors)
          products[v] = products[v] + -load_fresh(sum(v, row));
    }
  }

  // Gives the first SIZE threads the sums over the shares.
  SPG_DEVICE void add_up(T (&totals)[VECTORS]) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      space.shares[v][threadIdx.x] = products[v];
      products[v] = T{};
    }
    __syncthreads();
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      const T *shares = &space.shares[v][threadIdx.x % SIZE];
      totals[v] = (shares[0] + shares[SIZE]) + (shares[2 * SIZE] + shares[3 * SIZE]);
    }
  }

  SPG_DEVICE void run() {
    int *progress = job.factors.line_counter(set, front.first_line, 0);
    int end = min(top, front.pivots), row = top + (int)threadIdx.x;
    load_tile(0);
    for (int left = SIZE; left < min(top + 1, SHARES * SIZE); left += SIZE)
      this->prefetch(top, left);
    gather();
    for (int left = 0, staged = 0, ready = 0, first = 0; left < end; left += SIZE) {
      if (left + SHARES * SIZE <= top)
        this->prefetch(top, left + SHARES * SIZE);
      if (left >= staged) {
        if (left >= ready)
          ready = await(progress, left / SIZE + 1) * SIZE;
        else
          __syncthreads();
        staged = min(min(ready, end), (first = left) + SHARES * SIZE);
        int j = left + (int)threadIdx.x;
        this->share_unknowns(
            j < staged, [&](int v) { return load_fresh(this->unknown(v, front.first_pivot + j)); });
      }
      this->template add_products<1>(left - first + first_column());
      load_tile(left + SIZE);
    }
    T rest[VECTORS], solved[VECTORS] = {};
    add_up(rest);
    if (top < front.pivots) {
      this->share_unknowns(row < front.pivots, [&](int v) { return -rest[v]; });
      this->template add_products<1>(first_column());
      add_up(solved);
    }
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      if (threadIdx.x >= SIZE || row >= front.size || v >= vectors)
        continue;
      if (row < front.pivots)
        *this->unknown(v, front.first_pivot + row) = solved[v];
      else
        *sum(v, front.first_row + row - front.pivots) = solved[v] + -rest[v];
    }
    raise_counters({top < front.pivots ? progress : nullptr,
                    front.parent < 0 ? nullptr : job.factors.front_counter(set, front.parent, 0)});
  }
};

// Four neighbouring lanes have a column of each tile. The tiles are taken from the last up. A
// front's counter 1 says that it is done, and its first line's is the number of its strips that
// are.
template <class T, int SIZE, int VECTORS> struct Backward : SweepTask<T, SIZE, VECTORS> {
  using Base = SweepTask<T, SIZE, VECTORS>;
  using Base::Base, Base::EACH, Base::elements, Base::front, Base::job, Base::products, Base::set,
      Base::space, Base::task, Base::top, Base::vectors;

  SPG_DEVICE int own_column() const {
    return top + (int)threadIdx.x / SHARES;
  }

  SPG_DEVICE void load_tile(int first_row) {
    int row = first_row + (int)threadIdx.x % SHARES;
    int count = own_column() < front.pivots ? front.size - row : 0;
    const T *from = this->element(row, own_column());
#pragma unroll
    for (int e = 0; e < EACH; e++)
      elements[e] =
          e * SHARES < count ? conjugate_if(job.factors.hermitian, load(from + e * SHARES)) : T{};
  }

  // The row of B that a row of the front is, or -1 outside it.
  SPG_DEVICE int row_in_matrix(int row) const {
    if (row < top || row >= front.size)
      return -1;
    return row < front.pivots ? front.first_pivot + row
                              : load(job.rows + front.first_row + row - front.pivots);
  }

  // Fetches the unknowns of up to SHARES tiles, the last of which begins at `last`. Returns the
  // first row that it fetched. The rows from `ready` on are known to be solved.
  SPG_DEVICE int stage(int last, int &ready) {
    int row = last - (SHARES - 1) * SIZE + (int)threadIdx.x, number = row_in_matrix(row);
    int strips = spg_tiles_across(front.pivots, SIZE);
    if (last < ready)
      ready = SIZE * (strips - await(job.factors.line_counter(set, front.first_line, 1),
                                     strips - last / SIZE));
    else
      __syncthreads();
    int first = max(ready, last - (SHARES - 1) * SIZE);
    this->share_unknowns(row >= first && number >= 0,
                         [&](int v) { return load_fresh(this->unknown(v, number)); });
    return first;
  }

  SPG_DEVICE void run() {
    int last = (front.size - 1) & -SIZE, share = (int)threadIdx.x % SHARES;
    int column = own_column(), number = row_in_matrix(column);
    load_tile(last);
    for (int row = last - SIZE; row >= max(top, last - (SHARES - 1) * SIZE); row -= SIZE)
      this->prefetch(row, top);
    T scale = column < front.pivots ? reciprocal(load(this->pivots + column)) : from_real<T>(1);
    if (front.parent >= 0)
      await(job.factors.front_counter(set, front.parent, 1), 1);
    T own[VECTORS];
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
      own[v] = number >= 0 && v < vectors ? load_fresh(this->unknown(v, number)) : T{};
    int ready = spg_tiles_across(front.pivots, SIZE) * SIZE;
    for (int row = last, staged = INT32_MAX, first = 0; row > top; row -= SIZE) {
      if (row - SHARES * SIZE >= top)
        this->prefetch(row - SHARES * SIZE, top);
      if (row < staged) {
        staged = stage(row, ready);
        first = row - (SHARES - 1) * SIZE;
      }
      this->template add_products<SHARES>(row - first + share);
      load_tile(row - SIZE);
    }
    __syncthreads();
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      T rest = own[v] * scale + -sum_lanes(products[v], SHARES);
      if (share == 0)
        space.unknowns[v][column - top] = rest;
      products[v] = T{};
    }
    __syncthreads();
    this->template add_products<SHARES>(share);
#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      T solved = sum_lanes(products[v], SHARES);
      if (share == 0 && column < front.pivots && v < vectors)
        *this->unknown(v, number) = solved;
    }
    raise_counters({top ? job.factors.line_counter(set, front.first_line, 1)
                        : job.factors.front_counter(set, task.front, 1)});
  }
};

template <class Task, bool REVERSED, class T>
__global__ void __launch_bounds__(SHARES *SHARES *Task::EACH, 48 / Task::EACH)
    substitute(const __grid_constant__ Sweep<T> job) {
  __shared__ typename Task::Space space;
  Task(job, space, REVERSED).run();
}

// Solves for as many groups of VECTORS vectors as there are counters for.
template <class T, int SIZE, int VECTORS>
spargel_status solve_groups(const spg_ldu_schedule *schedule, Sweep<T> job, bool transposed) {
  spargel_context *context = schedule->arena.context;
  job.groups = (int)spg_min(spg_divide_up(job.count - job.first_vector, VECTORS),
                            spg_groups_at_once(schedule));
  job.sets = (int)(job.groups * schedule->batch);
  SPG_TRY(spg_zero(
      context, spg_array_slice(schedule->counters, 0, 1 + job.sets * job.factors.counter_count)));
  job.tasks = data_of<spg_cuda_task>(schedule->forward.array);
  job.side = transposed;
  SPG_TRY(launch(context, substitute<Forward<T, SIZE, VECTORS>, false, T>,
                 {schedule->forward.count * job.sets, SHARES * SIZE}, job));
  job.tasks = data_of<spg_cuda_task>(schedule->backward.array);
  job.side = !transposed;
  return launch(context, substitute<Backward<T, SIZE, VECTORS>, true, T>,
                {schedule->backward.count * job.sets, SHARES * SIZE}, job);
}

} // namespace

spargel_status spg_cuda_ldu_solve(spg_ldu_schedule *schedule, const spg_ldu_factors *factors,
                                  const spg_ldu_vectors *vectors) {
  return with_tile_type(schedule->layout, [&](auto zero, auto size) {
    using T = decltype(zero);
    Sweep<T> job = {{schedule, factors},
                    nullptr,
                    data_of<int32_t>(schedule->rows),
                    data_of<T>(vectors->x),
                    data_of<T>(vectors->sums),
                    schedule->layout->row_count,
                    vectors->count};
    if (job.count == 1)
      return solve_groups<T, size.value, 1>(schedule, job, vectors->transposed);
    for (; job.first_vector < job.count;
         job.first_vector += SPG_LDU_GROUP * spg_groups_at_once(schedule))
      SPG_TRY((solve_groups<T, size.value, SPG_LDU_GROUP>(schedule, job, vectors->transposed)));
    return SPARGEL_OK;
  });
}
