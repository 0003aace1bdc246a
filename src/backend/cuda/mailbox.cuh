// How the blocks of one launch pass values to each other. Each word carries the number of the
// exchange beside its data, and a reader polls the data itself. So an exchange is one trip through
// the second-level cache, with no fence or barrier. The memory starts as zeros.
#ifndef SPG_CUDA_MAILBOX_CUH
#define SPG_CUDA_MAILBOX_CUH

#include "backend/cuda/numbers.cuh"

// 32 bits of the value are in each word, since the store of a word is atomic.
template <class T> struct alignas(sizeof(T) == 4 ? 8 : 16) Letter {
  static constexpr int WORDS = sizeof(T) / 4;
  uint64_t words[WORDS];

  SPG_DEVICE void post(T value, unsigned exchange) {
    uint32_t halves[WORDS];
    memcpy(halves, &value, sizeof value);
    auto word = [&](int i) { return (uint64_t)exchange << 32 | halves[i]; };
    if constexpr (WORDS == 1)
      asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(words), "l"(word(0)));
#pragma unroll
    for (int i = 0; i + 1 < WORDS; i += 2)
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(words + i), "l"(word(i)),
                   "l"(word(i + 1)));
  }

  SPG_DEVICE Letter fetch() const {
    Letter copy;
    if constexpr (WORDS == 1)
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(copy.words[0]) : "l"(words));
#pragma unroll
    for (int i = 0; i + 1 < WORDS; i += 2)
      asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(copy.words[i]), "=l"(copy.words[i + 1])
                   : "l"(words + i));
    return copy;
  }

  // Whether all of it is from this exchange.
  SPG_DEVICE bool open(unsigned exchange, T &value) const {
    uint32_t halves[WORDS];
    bool whole = true;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
      halves[i] = (uint32_t)words[i];
      whole &= words[i] >> 32 == exchange;
    }
    memcpy(&value, halves, sizeof value);
    return whole;
  }
};

// Waits for N letters, with all their loads in flight.
template <class T, int N>
SPG_DEVICE void receive(const Letter<T> *letters, const int (&places)[N], unsigned exchange,
                        T (&values)[N]) {
  for (bool all = false; !all;) {
    Letter<T> fetched[N];
#pragma unroll
    for (int i = 0; i < N; i++)
      fetched[i] = letters[places[i]].fetch();
    all = true;
#pragma unroll
    for (int i = 0; i < N; i++)
      all &= fetched[i].open(exchange, values[i]);
  }
}

#endif
