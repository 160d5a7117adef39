/* Takes snapshots of a vector on the parts, and waits neither for the devices nor for the writer. A snapshot reaches
   the writer at the next call, or with several ranks at the one after. All of these calls are collective. */
#pragma once
#include "paint.h"
#include "sampler.h"
#include "writer.h"

/* The caller zeroes it, and opens its writer. */
typedef struct {
  FrameWriter *writer;
  Region region;
  Sampler *sampler;
  struct SnapshotPool *pools; /* the sampler's first, then older ones that the writer may still use */
  struct Snapshot *sent, *forwarded;
  int64_t taken;
} Snapshotter;

/* Prepares to sample this region, unless it is prepared already. */
PetscErrorCode SnapshotterSetRegion(Snapshotter *c, RowDistribution *distribution, const Region *region);

PetscErrorCode SnapshotterTake(Snapshotter *c, PartArrays vector, ColourScale scale, const char title[]);

/* The first moves the snapshots in flight one step on. The second moves them all the way to the writer. */
PetscErrorCode SnapshotterProgress(Snapshotter *c);
PetscErrorCode SnapshotterFlush(Snapshotter *c);

/* Closes the writer too, with `failure` as for FrameWriterFlush(). */
PetscErrorCode SnapshotterDestroy(Snapshotter *c, char failure[], size_t size);
