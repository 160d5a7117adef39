/* Sorts things by a key, and those with equal keys by their index. */
#pragma once
#include <stdlib.h>

typedef struct {
  double key;
  int index;
} Ranked;

static inline int CompareRanked(const void *left, const void *right)
{
  const Ranked *a = left, *b = right;
  return a->key != b->key ? (a->key < b->key ? -1 : 1) : a->index - b->index;
}

static inline void SortRanked(int count, Ranked ranked[]) { qsort(ranked, count, sizeof *ranked, CompareRanked); }
