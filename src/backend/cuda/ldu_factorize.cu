// The L D U factorization of all fronts, left-looking by tiles. A block owns one tile from start to
// end: it gathers the children's updates, subtracts each earlier strip as that becomes ready,
// eliminates its pivots, and writes the tile once. So the work on later strips and on other fronts
// overlaps the chain of diagonal tiles. The tensor cores bound a large front.
#include "backend/cuda/ldu_eliminate.cuh"

namespace {

template <class T> struct Job {
  Factors<T> factors;
  const spg_cuda_task *tasks;
  const int8_t *pairs;
  T *workspace;
  int *reports;
  int64_t workspace_size;
  int batch;
  typename Traits<T>::Real least_pivot;
};

SPG_DEVICE uint64_t first_bits(int count) {
  return count >= 64 ? UINT64_MAX : (uint64_t{1} << max(count, 0)) - 1;
}

// A line's counter is the number of its tiles that are done, and a front's that of its children's.
template <class T, int SIZE> struct TileTask {
  using Tile = FrontTile<T, SIZE>;

  const Job<T> &job;
  TileSpace<T, SIZE> &space;
  spg_cuda_task task;
  spg_cuda_front front;
  int item, side, top, left; // on its side, the tile is on or below the diagonal
  Tile tile;

  SPG_DEVICE Strips<T, SIZE> strips(int of_side) const {
    return {job.factors.panel(front, SIZE, item, of_side), spg_padded_rows(front.size),
            front.pivots};
  }

  SPG_DEVICE int *counter(int first_row, int of_side) const {
    return job.factors.line_counter(item, front.first_line + first_row / SIZE,
                                    of_side && job.factors.unsymmetric);
  }

  SPG_DEVICE T *pivots() const {
    return job.factors.pivots + int64_t{item} * job.factors.order + front.first_pivot;
  }

  SPG_DEVICE T *update_matrix(int64_t place, int size, int of_side) const {
    return job.workspace + item * job.workspace_size + place +
           (of_side ? spg_update_size(size, SIZE) : 0);
  }

  SPG_DEVICE int *report() const {
    return job.reports + int64_t{item} * SPG_LDU_REPORT_SIZE;
  }

  SPG_DEVICE bool has_both_sides() const {
    return top == left && job.factors.unsymmetric;
  }

  // The panel, which holds the matrix's own entries, comes first because it needs no wait.
  SPG_DEVICE void assemble() {
    const spg_ldu_part *parts = job.factors.parts + task.first_part;
    for (int p = left < front.pivots ? -1 : 0; p < task.part_count; p++) {
      Lines rows = {first_bits(front.size - top), top};
      Lines columns = {first_bits(front.pivots - left), left};
      const T *own = strips(side).values, *mirror = strips(1).values;
      int size = front.size;
      if (p >= 0) {
        spg_ldu_part part = parts[p];
        rows = {part.masks[0], part.firsts[0]};
        columns = {part.masks[1], part.firsts[1]};
        size = part.child_size;
        own = update_matrix(part.update, size, side);
        mirror = update_matrix(part.update, size, 1);
      }
      if (p == 0)
        await(job.factors.front_counter(item, task.front, 0), front.child_tiles);
      tile.template gather<false>(own, size, rows, columns);
      if (has_both_sides())
        tile.template gather<true>(mirror, size, rows, columns);
    }
  }

  SPG_DEVICE bool warp_has_work() const {
    return top + Tile::top() < front.size && left + Tile::left() < front.size &&
           (job.factors.unsymmetric || top + Tile::top() >= left + Tile::left());
  }

  // Subtracts L D U over these pivots. Shared memory holds four chunks of them, in a ring.
  SPG_DEVICE void subtract_pivots(int first, int end) {
    constexpr int CHUNK = SIZE / 4;
    Strips<T, SIZE> own = strips(side), other = strips(!side);
    const T *all_pivots = pivots();
    bool has_work = warp_has_work(), hermitian = job.factors.hermitian;
    for (int k = first - 3 * CHUNK; k < end; k += CHUNK) {
      if (k >= first)
        await_fetches<2>();
      if (int next = k + 3 * CHUNK; next < end) {
        own.template fetch<CHUNK>(space.left, top, next);
        other.template fetch<CHUNK>(space.right, left, next);
        if (int j = next + (int)threadIdx.x; threadIdx.x < CHUNK)
          fetch_word(&space.pivots[j % SIZE], all_pivots + min(j, end - 1), j < end);
      }
      commit_fetches();
      if (k < first || !has_work)
        continue;
#pragma unroll
      for (int c = 0; c < CHUNK; c += 4)
        tile.add_products(space, (k & (SIZE - 1)) + c, [&](T value, int t) {
          return conjugate_if(hermitian, value) * -space.pivots[t];
        });
    }
  }

  SPG_DEVICE void subtract_earlier_strips() {
    for (int done = 0, end = min(left, front.pivots); done < end;) {
      int ready = 0, least = done / SIZE + 1;
      if (threadIdx.x == 0)
        ready = min(poll(counter(top, side), least), poll(counter(left, !side), least));
      ready = min(from_first_thread(ready) * SIZE, end);
      subtract_pivots(done, ready);
      done = ready;
    }
    __syncthreads();
  }

  // Where row 0 of the front would be, in one of its columns.
  SPG_DEVICE T *column_start(int of_side, int column) const {
    if (column < front.pivots)
      return job.factors.panel(front, SIZE, item, of_side) +
             spg_strip_place(spg_padded_rows(front.size), SIZE, 0, column);
    int size = front.size - front.pivots;
    return update_matrix(front.update, size, of_side) +
           spg_strip_place(spg_padded_rows(size), SIZE, -front.pivots, column - front.pivots);
  }

  SPG_DEVICE uint64_t find_pairs(int count) const {
    uint64_t pairs = 0;
    for (int first = 0; job.pairs && first < SIZE; first += WARP) {
      int k = first + (int)threadIdx.x % WARP;
      bool begins = k < count && job.pairs[front.first_pivot + left + k];
      pairs |= uint64_t{__ballot_sync(ALL_LANES, begins)} << first;
    }
    return pairs;
  }

  // The tile may have no pivots.
  SPG_DEVICE void finish_diagonal(uint64_t pairs, int count) {
    int size = min(SIZE, front.size - top);
    Elimination<T, SIZE> elimination = {
        tile,           space, size, count, pairs, job.factors.hermitian, job.factors.unsymmetric,
        job.least_pivot};
    elimination.run(pivots() + left, report());
    constexpr int LANES = SIZE / 4;
    for (int s = 0; s <= job.factors.unsymmetric; s++)
      for (int j = (int)threadIdx.x / LANES; j < size; j += TILE_THREADS / LANES) {
        T *to = column_start(s, left + j) + top;
#pragma unroll
        for (int part = 0; part < 4; part++) {
          int i = part * LANES + (int)threadIdx.x % LANES;
          if (i < size && j < count)
            to[i] = elimination.inverse_at(s, i, j);
          else if (i < size && i >= j)
            to[i] = s ? space.left[i][j] : space.left[j][i];
        }
      }
  }

  // Multiplies by the inverse that the diagonal tile holds. That gives L D in the pivots' columns,
  // and also updates the others.
  SPG_DEVICE void divide_by_diagonal(int count) {
    tile.store(space.left);
    tile.for_each([&](int, int j, T &value) { value = j < count ? T{} : value; });
    await(counter(left, !side), left / SIZE + 1);
    strips(!side).template fetch<SIZE>(space.right, left, left);
    commit_fetches();
    if (int k = (int)threadIdx.x; k < count)
      space.pivots[k] = reciprocal(load_fresh(pivots() + left + k));
    await_fetches<0>();
    // The inverse is triangular but for pairs, which never cross a multiple of 32.
    int depth = warp_has_work() ? min(count, (Tile::left() | 31) + 1) : 0;
    bool hermitian = job.factors.hermitian;
#pragma unroll 2
    for (int k = 0; k < depth; k += 4)
      tile.add_products(space, k, [&](T value, int) { return conjugate_if(hermitian, value); });
    Growth<T> growth;
    tile.for_each([&](int, int j, T &value) {
      if (j < count)
        growth.see(value = value * space.pivots[j]);
    });
    growth.report(report() + SPG_LDU_GROWTH);
  }

  SPG_DEVICE void write_tile() {
#pragma unroll
    for (int n = 0; n < Tile::ACROSS; n++) {
      T *to = column_start(side, left + Tile::column(n)) + top;
#pragma unroll
      for (int m = 0; m < Tile::DOWN; m++)
        if (top + Tile::row(m) < front.size)
          to[Tile::row(m)] = tile.values[m][n];
    }
  }

  SPG_DEVICE void run() {
    int count = max(min(SIZE, front.pivots - left), 0);
    uint64_t pairs = top == left ? find_pairs(count) : 0;
    assemble();
    subtract_earlier_strips();
    if (top == left) {
      finish_diagonal(pairs, count);
    } else {
      if (count)
        divide_by_diagonal(count);
      write_tile();
    }
    raise_counters({count ? counter(top, side) : nullptr,
                    count && has_both_sides() ? counter(top, 1) : nullptr,
                    front.parent < 0 ? nullptr : job.factors.front_counter(item, front.parent, 0)});
  }
};

template <class T, int SIZE>
__global__ void __launch_bounds__(TILE_THREADS, SIZE == 64 || sizeof(T) == 16 ? 3 : 5)
    factorize_tiles(const __grid_constant__ Job<T> job) {
  extern __shared__ uint4 tile_space[];
  int ticket = draw_ticket(job.factors.counters);
  spg_cuda_task task = job.tasks[ticket / job.batch];
  TileTask<T, SIZE>{job,
                    *reinterpret_cast<TileSpace<T, SIZE> *>(tile_space),
                    task,
                    job.factors.fronts[task.front],
                    ticket % job.batch,
                    task.row < task.column,
                    max(task.row, task.column) * SIZE,
                    min(task.row, task.column) * SIZE}
      .run();
}

template <class T, int SIZE>
spargel_status run_spans(const spg_ldu_schedule *schedule, const spg_ldu_factors *factors) {
  spargel_context *context = schedule->arena.context;
  Job<T> job = {{schedule, factors},
                nullptr,
                data_of<int8_t>(schedule->pairs),
                data_of<T>(schedule->workspace),
                data_of<int>(factors->reports),
                schedule->tiles.workspace,
                (int)schedule->batch,
                typename Traits<T>::Real(factors->least_pivot)};
  int64_t first = 0;
  double done = 0;
  for (int64_t s = 0; s < schedule->span_count; s++) {
    spg_cuda_span span = schedule->spans[s];
    job.tasks = data_of<spg_cuda_task>(schedule->factorization.array) + first;
    SPG_TRY(launch(context, factorize_tiles<T, SIZE>,
                   {(span.end - first) * schedule->batch, TILE_THREADS, sizeof(TileSpace<T, SIZE>)},
                   job));
    first = span.end;
    done += span.multiplications;
    SPG_TRY(spg_pace(context, span.multiplications / SPG_LDU_SPAN_MULTIPLICATIONS,
                     done / schedule->multiplications));
  }
  return SPARGEL_OK;
}

} // namespace

spargel_status spg_cuda_ldu_factorize(spg_ldu_schedule *schedule, const spg_ldu_factors *factors) {
  int64_t counters = 1 + spg_counter_count(schedule) * schedule->batch;
  SPG_TRY(spg_zero(schedule->arena.context, spg_array_slice(schedule->counters, 0, counters)));
  return with_tile_type(schedule->layout, [&](auto zero, auto size) {
    return run_spans<decltype(zero), size.value>(schedule, factors);
  });
}
