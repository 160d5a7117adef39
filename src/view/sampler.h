/* Brings a vector's entries in a region to rank 0 while the parts go on working. A reading has three steps, with the
   caller's own work in between: the parts gather their entries and send them on their side streams; the ranks forward
   them; and they arrive. One reading may be forwarded while the next is sent. */
#pragma once
#include "backend/side_stream.h"
#include "mat/import/distribution.h"
#include "region.h"

typedef struct {
  Team *team;
  RowDistribution *distribution;
  bool is_renumbered; /* whether the rows were reordered when the sampler was made */
  Arena *arena;
  int capacity; /* entries in this rank's buffers: all on rank 0, and elsewhere those of the rank's parts */
  int *pixel;   /* on rank 0, where each entry of a buffer goes in the picture */
  int count[MAX_PARTS], *count_of, *first_of; /* by this rank's part, and by rank */
  PartArrays index, gathered;
  SideStream *side[MAX_PARTS];
  void *pinned;
  MPI_Request forwarding;
} Sampler;

/* The sampler holds the distribution. It waits for no part, and must not be used before a TeamCheck(). The caller
   destroys it even if this fails. Collective. */
PetscErrorCode SamplerCreate(RowDistribution *distribution, const Region *region, Sampler **created);

/* Waits for the readings under way. Collective. */
PetscErrorCode SamplerDestroy(Sampler **destroyed);

/* Pins the buffers' memory, which must be whole pages, for as long as the sampler lasts. */
void SamplerPin(Sampler *sampler, void *memory, size_t bytes);

/* The last reading must have been forwarded. The vector may change as soon as this returns. */
void SamplerSend(const Sampler *sampler, PartArrays vector, double buffer[]);

/* The previous reading must have arrived. Collective. */
PetscErrorCode SamplerForward(Sampler *sampler, double buffer[]);

/* Tells whether the forwarded reading has arrived, or left this rank. With one rank it always has. */
PetscErrorCode SamplerHasArrived(Sampler *sampler, bool wait, bool *arrived);
