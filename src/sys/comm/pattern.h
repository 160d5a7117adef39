/* Which parts send how many items to which. A part's work grows only with its neighbours. */
#pragma once
#include "sys/arena.h"

/* Items offset[k] up to offset[k + 1] of a part's buffer go to, or come from, the team's part[k]. Those rise. */
typedef struct {
  int count, *part, *offset;
} Neighbours;

typedef struct {
  Neighbours of[MAX_PARTS];
} CommPattern;

PetscErrorCode NeighboursCreate(Arena *arena, int count, Neighbours *neighbours);

/* Finds the pattern by which each part receives what all parts send by `out`. Collective. */
PetscErrorCode CommPatternInvert(Arena *arena, const CommPattern *out, CommPattern *in);

static inline int CommPatternTotal(const CommPattern *pattern, int p)
{
  /* NOLINTNEXTLINE(clang-analyzer-core.*): the analyser lets a team's count of parts change between loops */
  return pattern->of[p].offset[pattern->of[p].count];
}

static inline int NeighbourItems(const Neighbours *n, int k) { return n->offset[k + 1] - n->offset[k]; }

/* Where part p's items for a neighbour begin. */
int CommPatternOffset(const CommPattern *pattern, int p, int neighbour);
