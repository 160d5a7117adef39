/* Kernels that find soft errors, and one that makes them. */
#pragma once
#include "redundant.h"

/* A checksum is the sum of some 32-bit words, modulo this prime. So any one flipped bit changes it, the order does not,
   and the remainders of 2^32 items add up exactly in a double. */
enum { CHECKSUM_PRIME = 2097143 };

INLINE double Remainder(uint64_t words) { return (double)(uint32_t)(words % CHECKSUM_PRIME); }

enum { SPANS = 8, PAGE_ITEMS = 32, PAGE_WORDS = PAGE_ITEMS * 32 };

typedef uint32_t __attribute__((may_alias)) Word;

typedef struct {
  const Word *word;
  int64_t words;
} Span;

INLINE int64_t Pages(int64_t words) { return (words + PAGE_WORDS - 1) / PAGE_WORDS; }

/* Tuned; n is the number of items of all the arrays. Sums their remainders, and what `before` points to unless that is
   NULL. Each page of an array has PAGE_ITEMS items, which take its words in turn. */
typedef struct {
  Span span[SPANS];
  const double *before;
} SumWordsArgs;

INLINE void SumWords(const SumWordsArgs *k, int i, double sum[SUMS])
{
  const Word *word = k->span[0].word;
  int64_t page = i / PAGE_ITEMS, left = 0;
  uint64_t total = 0;
  for (int s = 0; s < SPANS; page -= Pages(k->span[s++].words))
    if (page >= 0 && page < Pages(k->span[s].words))
      word = k->span[s].word + page * PAGE_WORDS, left = k->span[s].words - page * PAGE_WORDS;
  if (left >= PAGE_WORDS)
    for (int step = 0; step < PAGE_WORDS; step += PAGE_ITEMS) total += word[step + i % PAGE_ITEMS];
  else
    for (int at = i % PAGE_ITEMS; at < left; at += PAGE_ITEMS) total += word[at];
  sum[0] += Remainder(total) + (i || !k->before ? 0 : *k->before);
}

/* The weights u of an algorithm-based check: at random, of either sign, and never small. */
INLINE double AbftWeight(int64_t index)
{
  const float y = (float)(int32_t)Scramble(index) * 0x1p-31F;
  return y < 0 ? y - 1 : y + 1;
}

typedef struct {
  Precision precision;
  void *u;
  int64_t first;
} AbftWeightsArgs;

INLINE void AbftWeights(const AbftWeightsArgs *k, int i) { Store(k->u, i, k->precision, AbftWeight(k->first + i)); }

/* u.y and v.x, and the squares of their terms. */
typedef struct {
  Precision precision, v_precision;
  const void *x, *y, *v;
  int64_t first;
} AbftSumsArgs;

INLINE void AbftSums(const AbftSumsArgs *k, int i, double sum[SUMS])
{
  const double out = AbftWeight(k->first + i) * Load(k->y, i, k->precision);
  const double in = Load(k->v, i, k->v_precision) * Load(k->x, i, k->precision);
  sum[0] += out, sum[1] += in, sum[2] += out * out, sum[3] += in * in;
}

/* Flips a bit of one number in memory. */
typedef struct {
  Precision precision;
  int bit;
  void *array;
  int64_t at;
} FlipArgs;

INLINE void Flip(const FlipArgs *k, int i)
{
  Store(k->array, k->at + i, k->precision, Flipped(Load(k->array, k->at + i, k->precision), k->precision, k->bit));
}
