/* Brings a few chosen entries of a field to rank 0 while the parts go on working. A reading has three steps, with the
   caller's own work in between: the parts gather their entries and send them on their side streams; the ranks forward
   them; and they arrive. One reading may be forwarded while the next is sent. */
#pragma once
#include "executor/side_stream.h"
#include "placement.h"

/* One of this rank's rows in the program's order, and the caller's name for it. */
typedef struct {
  int row, label;
} Sample;

typedef struct {
  Team *team;
  Placement *placement;
  bool is_renumbered; /* whether the placement was, when the tap was made */
  Scope *scope;
  int room;   /* entries in this rank's buffers: all on rank 0, and elsewhere those of the rank's parts */
  int *label; /* on rank 0, of each entry in a buffer */
  int count[MOST_PARTS], *count_of, *first_of; /* by this rank's part, and by rank */
  Field index, gathered;
  SideStream *side[MOST_PARTS];
  void *pinned;
  MPI_Request forwarding;
} Tap;

/* All ranks together may have INT_MAX / 3 samples. The tap holds the placement. It waits for no part, and must not
   be used before a TeamCheck(). Collective. */
PetscErrorCode TapCreate(Placement *placement, int count, const Sample samples[], Tap **created);

/* Waits for the readings under way. Collective. */
PetscErrorCode TapDestroy(Tap **destroyed);

/* Makes sending to buffers in this memory quick, for as long as the tap lasts. It must be whole pages. */
void TapPin(Tap *tap, void *memory, size_t bytes);

/* The last reading must have been forwarded. The field may change as soon as this returns. */
void TapSend(const Tap *tap, Field field, double buffer[]);

/* The reading before must have arrived. Collective. */
PetscErrorCode TapForward(Tap *tap, double buffer[]);

/* Whether the forwarded reading has arrived, or left this rank. With one rank it always has. */
PetscErrorCode TapHasArrived(Tap *tap, bool wait, bool *arrived);
