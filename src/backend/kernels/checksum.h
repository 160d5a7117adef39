/* Kernels that find soft errors, and one that makes them. */
#pragma once
#include "sell.h"

/* A checksum is the sum of some 32-bit words, modulo this prime. So any one flipped bit changes it, the order does not,
   and the remainders of 2^32 items add up exactly in a double. */
enum { CHECKSUM_PRIME = 2097143 };

INLINE double Remainder(uint64_t words) { return (double)(uint32_t)(words % CHECKSUM_PRIME); }

INLINE uint64_t WordsOf(double x)
{
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return (bits >> 32) + (uint32_t)bits;
}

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

/* r = b - m x in double. Sums the remainders of all m's arrays and of b, as it reads them. Item i is a lane of a slice,
   with a row or not. */
typedef struct {
  Sell m;
  const double *b, *x;
  double *r;
} AuditedResidualArgs;

INLINE void AuditedResidualItem(const AuditedResidualArgs *k, int i, Work *work)
{
  const Sell *m = &k->m;
  const SellRow r = SellRowAt(m, i);
  const int *steps = m->step_start + i / SLICE, *indices = m->index_start + i / SLICE;
  uint64_t words = 0;
  double product = 0;
  for (int64_t step = 0; step < r.steps; step++) {
    const double value = ((const double *)m->value)[PlaceOfStep(&r, step)];
    const int column = ColumnOfStep(&r, step);
    product += value * k->x[column];
    words += WordsOf(value) + (r.banded ? 0 : (uint32_t)column);
  }
  for (int64_t step = 0; r.banded && step < indices[1] - indices[0]; step++)
    words += (uint32_t)r.index[SLICE * step + r.lane];
  if (r.lane == 0) words += (uint64_t)steps[1] + (uint64_t)indices[1];
  if (i == 0) words += (uint64_t)steps[0] + (uint64_t)indices[0];
  const double b = i < m->rows ? k->b[i] : 0;
  if (i < m->rows) Put(work, 0, k->r, i, FP64, b - product);
  work->sum[0] += Remainder(words + WordsOf(b));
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
