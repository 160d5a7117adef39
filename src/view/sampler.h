/* Brings a few chosen entries of a field to rank 0 while the parts go on working. A reading has three steps, with the
   caller's own work in between: the parts gather their entries and send them on their side streams; the ranks forward
   them; and they arrive. One reading may be forwarded while the next is sent. */
#pragma once
#include "backend/side_stream.h"
#include "mat/import/distribution.h"

/* One of this rank's rows in the program's order, and the caller's name for it. */
typedef struct {
  int row, label;
} Sample;

typedef struct {
  Team *team;
  RowDistribution *distribution;
  bool is_renumbered; /* whether the distribution was, when the sampler was made */
  Arena *arena;
  int room;   /* entries in this rank's buffers: all on rank 0, and elsewhere those of the rank's parts */
  int *label; /* on rank 0, of each entry in a buffer */
  int count[MAX_PARTS], *count_of, *first_of; /* by this rank's part, and by rank */
  PartArrays index, gathered;
  SideStream *side[MAX_PARTS];
  void *pinned;
  MPI_Request forwarding;
} Sampler;

/* All ranks together may have INT_MAX / 3 samples. The sampler holds the distribution. It waits for no part, and must
   not be used before a TeamCheck(). Collective. */
PetscErrorCode SamplerCreate(RowDistribution *distribution, int count, const Sample samples[], Sampler **created);

/* Waits for the readings under way. Collective. */
PetscErrorCode SamplerDestroy(Sampler **destroyed);

/* Makes sending to buffers in this memory quick, for as long as the sampler lasts. It must be whole pages. */
void SamplerPin(Sampler *sampler, void *memory, size_t bytes);

/* The last reading must have been forwarded. The field may change as soon as this returns. */
void SamplerSend(const Sampler *sampler, PartArrays field, double buffer[]);

/* The reading before must have arrived. Collective. */
PetscErrorCode SamplerForward(Sampler *sampler, double buffer[]);

/* Whether the forwarded reading has arrived, or left this rank. With one rank it always has. */
PetscErrorCode SamplerHasArrived(Sampler *sampler, bool wait, bool *arrived);
