/* The CPU's checksum. The items of a page are the lanes of its vector loops. */
#include "cpu.h"

/* Sums one page of an array that has `left` words from this one on. */
VECTORIZED static double SumPage(const Word *word, int64_t left)
{
  uint64_t total[PAGE_ITEMS] = {0};
  double sum = 0;
  if (left >= PAGE_WORDS) {
    for (int step = 0; step < PAGE_WORDS; step += PAGE_ITEMS) {
      Prefetch(word + step, PAGE_ITEMS * sizeof *word);
#pragma omp simd
      for (int lane = 0; lane < PAGE_ITEMS; lane++) total[lane] += word[step + lane];
    }
  } else {
    for (int at = 0; at < left; at++) total[at % PAGE_ITEMS] += word[at];
  }
  for (int lane = 0; lane < PAGE_ITEMS; lane++) sum += Remainder(total[lane]);
  return sum;
}

/* The remainders add up exactly, so their order does not matter. */
void CpuSumWords(Executor *executor, int n, const void *arguments)
{
  const SumWordsArgs *k = arguments;
  double sum = k->before ? *k->before : 0;
#pragma omp parallel num_threads(ThreadsFor(executor, Chunks(n, CHUNK))) reduction(+ : sum)
  for (int s = 0; s < SPANS; s++) {
#pragma omp for schedule(static) nowait
    for (int64_t at = 0; at < k->span[s].words; at += PAGE_WORDS)
      sum += SumPage(k->span[s].word + at, k->span[s].words - at);
  }
  memcpy(executor->sums, (ChunkSums){sum}, sizeof(ChunkSums));
}
