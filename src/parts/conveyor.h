/* Carries arrays between the ranks that own rows and the parts that hold them. Each rank packs or unpacks its own
   items, with all its threads, in the node's ring, while the accelerators' owners copy the slots that were filled
   before. */
#pragma once
#include "scope.h"

/* Items on their way to or from one part: a part of this rank, or an accelerator of its node. */
typedef struct {
  int part;
  int64_t count, offset; /* the offset is that in the part's array */
} Cargo;

/* A rank has a cargo for each accelerator that it uses, and last one for its CPU. */
typedef struct {
  int count;
  Cargo cargo[MOST_PARTS];
} Shipment;

/* Sets the offsets so that the cargoes for a part follow one another, rank by rank, and gives each of this rank's parts
   its total. Collective on the node. */
PetscErrorCode ShipmentStow(const Team *team, Shipment *shipment, int64_t total[]);

/* Writes, or reads, `count` items of a cargo from its item `first` on. Several threads call it at once. */
typedef void Handler(const void *context, int cargo, int64_t first, int64_t count, void *items);

typedef enum { TO_PARTS, FROM_PARTS } Direction;

/* Collective on the node. */
PetscErrorCode Convey(Team *team, Direction direction, const Shipment *shipment, size_t item_bytes, Handler *handler,
                      const void *context, Field field);
