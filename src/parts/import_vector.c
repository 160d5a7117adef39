/* Moves the program's vectors to the parts and back. */
#include "log.h"
#include "placement.h"
#include <string.h>

typedef struct {
  const Placement *placement;
  const double *from;
  double *to;
} Host;

static void Gather(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  const Host *host = context;
  const int *order = host->placement->order;
  first += host->placement->first[piece];
  if (!order) memcpy(items, host->from + first, count * sizeof(double));
  else
    for (int64_t i = 0; i < count; i++) ((double *)items)[i] = host->from[order[first + i]];
}

static void Scatter(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  const Host *host = context;
  const int *order = host->placement->order;
  first += host->placement->first[piece];
  if (!order) memcpy(host->to + first, items, count * sizeof(double));
  else
    for (int64_t i = 0; i < count; i++) host->to[order[first + i]] = ((const double *)items)[i];
}

/* Whether the pieces are this rank's parts, each a plain range. */
static bool IsDirect(const Placement *placement) { return placement->team->node_ranks == 1 && !placement->order; }

static void Reorder(const Placement *placement, Field from, Field index, Field to)
{
  FOR_PARTS (placement->team, p)
    RUN(placement->team, p, Pack, placement->layout->count[p], .buffer = to.at[p], .x = from.at[p],
        .index = index.at[p], .bytes = DOUBLE);
}

PetscErrorCode FieldFromVec(const Placement *placement, Vec from, Field field)
{
  Team *team = placement->team;
  const Renumbering *r = &placement->renumbering;
  const Field to = r->is_used ? r->buffer : field;
  Host host = {.placement = placement};

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.upload, 0, 0, 0, 0));
  PetscCall(VecGetArrayRead(from, &host.from));
  if (!IsDirect(placement)) PetscCall(Convey(team, TO_PARTS, &placement->pieces, sizeof(double), Gather, &host, to));
  else
    FOR_PARTS (team, p)
      Upload(team, p, to.at[p], host.from + placement->first[p], placement->layout->count[p] * sizeof(double));
  if (r->is_used) Reorder(placement, to, r->source, field);
  PetscCall(VecRestoreArrayRead(from, &host.from));
  PetscCall(PetscLogEventEnd(events.upload, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

PetscErrorCode FieldToArray(const Placement *placement, Field field, double to[])
{
  Team *team = placement->team;
  const Renumbering *r = &placement->renumbering;
  const Field from = r->is_used ? r->buffer : field;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.download, 0, 0, 0, 0));
  if (r->is_used) Reorder(placement, field, r->target, from);
  if (!IsDirect(placement))
    PetscCall(Convey(team, FROM_PARTS, &placement->pieces, sizeof(double), Scatter,
                     &(Host){.placement = placement, .to = to}, from));
  else
    FOR_PARTS (team, p)
      Download(team, p, to + placement->first[p], from.at[p], placement->layout->count[p] * sizeof(double));
  PetscCall(PetscLogEventEnd(events.download, 0, 0, 0, 0));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

PetscErrorCode FieldToVec(const Placement *placement, Field from, Vec to)
{
  PetscScalar *entry;

  PetscFunctionBegin;
  PetscCall(TeamCheck(placement->team)); /* after a failure the vector keeps what it had */
  PetscCall(VecGetArrayWrite(to, &entry));
  const PetscErrorCode error = FieldToArray(placement, from, entry);
  PetscCall(VecRestoreArrayWrite(to, &entry));
  PetscCall(error);
  PetscFunctionReturn(0);
}
