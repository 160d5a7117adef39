/* Copies arrays between the ranks that own rows and the parts that hold them. Each rank packs or unpacks its own items
   in the node's ring, with all its threads, while the accelerators' owners copy the slots that were filled before. */
#pragma once
#include "sys/arena.h"

/* Items on their way to or from one part: a part of this rank, or an accelerator of its node. */
typedef struct {
  int part;
  int64_t count, offset; /* the offset is that in the part's array */
} Segment;

/* A rank has a segment for each accelerator that it uses, and last one for its CPU. */
typedef struct {
  int count;
  Segment segment[MAX_PARTS];
} TransferPlan;

/* Sets the offsets so that the segments for a part follow one another, rank by rank, and gives each of this rank's
   parts its total. Collective on the node. */
PetscErrorCode TransferPlanSetOffsets(const Team *team, TransferPlan *plan, int64_t total[]);

/* Packs or unpacks `count` items of a segment, from its item `first` on. Several threads call it at once. */
typedef void Handler(const void *context, int segment, int64_t first, int64_t count, void *items);

typedef enum { TO_PARTS, FROM_PARTS } Direction;

/* Collective on the node. */
PetscErrorCode StagedCopy(Team *team, Direction direction, const TransferPlan *plan, size_t item_bytes,
                          Handler *handler, const void *context, PartArrays arrays);
