/* Fiduccia-Mattheyses (FM) refinement between two pieces of a partition. */
#pragma once
#include "graph.h"
#include "heap.h"

typedef struct {
  const Graph *graph;
  int parts;
  const double *target;  /* each piece's weight; all are positive, and add up to the graph's */
  double tolerance;      /* the fraction by which a piece may miss its target */
  const int *old_piece;  /* each vertex's earlier piece, or -1; may be NULL */
  double migration_cost; /* moving a unit of weight from its old piece counts as so much cut */
  double scale;          /* an average edge's weight over an average vertex's */
} PartitionGoal;

typedef struct {
  PartitionGoal goal;
  double urgency; /* a unit of weight outside the allowed range counts as so much cut */
  int *piece;
  double *load;
  int *head, *next, *previous; /* each piece's vertices, as a list that ends in -1 */
  int *foreign;                /* how many of a vertex's neighbours are in other pieces */
  double *gain;
  int *place, *moved;
  Heap heap[2];
} FmState;

/* Refinement changes `piece` in place. Returns false if memory is short; the state must be closed either way. */
bool FmOpen(const PartitionGoal *goal, int piece[], FmState *fm);
void FmClose(FmState *fm);

/* Reduces the cut between a and b, and brings a's load towards [low, high]. It empties neither piece. Returns whether
   anything moved. */
bool FmRefine(FmState *fm, int a, int b, double low, double high);
