/* Work whose kernels are the same each time can be launched as one graph, which frees the host and shortens the gaps
   between small kernels. */
#pragma once
#include "arena.h"

/* It starts zeroed. */
typedef struct {
  bool has_run;
  void *graph;
  double flops, bytes;
} Graph;

/* This rank's parts from `first` up to `end`. */
typedef struct {
  int first, end;
} PartRange;

/* Runs the work, which must queue kernels on those parts alone; several must share a card. From its second run on it
   must not wait or allocate. The arena keeps the graph. With no parts, or while kernels are checked or timed, the work
   just runs. */
PetscErrorCode GraphRun(Arena *arena, PartRange parts, Graph *graph, PetscErrorCode (*work)(void *), void *context);
