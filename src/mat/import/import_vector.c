/* Moves the program's vectors to the parts and back. */
#include "in_place.h"
#include "sys/log.h"
#include "distribution.h"
#include <stdatomic.h>
#include <string.h>

static atomic_bool moving;

bool VectorIsMoving(void) { return moving; }

typedef struct {
  const RowDistribution *distribution;
  const double *from;
  double *to;
} HostVector;

static void Gather(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  const HostVector *host = context;
  const int *order = host->distribution->order;
  first += host->distribution->first[piece];
  if (!order) memcpy(items, host->from + first, count * sizeof(double));
  else
    for (int64_t i = 0; i < count; i++) ((double *)items)[i] = host->from[order[first + i]];
}

static void Scatter(const void *context, int piece, int64_t first, int64_t count, void *items)
{
  const HostVector *host = context;
  const int *order = host->distribution->order;
  first += host->distribution->first[piece];
  if (!order) memcpy(host->to + first, items, count * sizeof(double));
  else
    for (int64_t i = 0; i < count; i++) host->to[order[first + i]] = ((const double *)items)[i];
}

static void Reorder(const RowDistribution *distribution, PartArrays from, PartArrays index, PartArrays to)
{
  FOR_PARTS (distribution->team, p)
    RUN(distribution->team, p, Pack, distribution->layout->count[p], .buffer = to.at[p], .x = from.at[p],
        .index = index.at[p], .bytes = sizeof(double));
}

/* The array may be on a GPU only if DistributionIsOnOwnGPUs(). */
static PetscErrorCode ImportArray(const RowDistribution *distribution, const double from[], bool on_gpu,
                                  PartArrays arrays)
{
  Team *team = distribution->team;
  const Reordering *r = &distribution->reordering;
  const PartArrays to = r->is_used ? r->buffer : arrays;

  PetscFunctionBegin;
  if (!DistributionIsDirect(distribution))
    PetscCall(StagedCopy(team, TO_PARTS, &distribution->pieces, sizeof(double), Gather,
                         &(HostVector){.distribution = distribution, .from = from}, to));
  else
    FOR_PARTS (team, p)
      (on_gpu ? Copy : Upload)(team, p, to.at[p], from + distribution->first[p],
                               distribution->layout->count[p] * sizeof(double));
  if (r->is_used) Reorder(distribution, to, r->source, arrays);
  if (on_gpu) TeamWait(team);
  PetscFunctionReturn(0);
}

PetscErrorCode ImportVec(const RowDistribution *distribution, Vec from, PartArrays to)
{
  const PetscScalar *entry;
  bool on_gpu = false;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.upload, 0, 0, 0, 0));
  if (DistributionIsOnOwnGPUs(distribution)) PetscCall(VecIsOnGPU(from, false, &on_gpu));
  PetscCall(on_gpu ? VecGetArrayReadAndMemType(from, &entry, NULL) : VecGetArrayRead(from, &entry));
  if (on_gpu) PetscCall(AwaitPetscsGPU());
  moving = true;
  const PetscErrorCode error = ImportArray(distribution, entry, on_gpu, to);
  moving = false;
  PetscCall(error);
  PetscCall((on_gpu ? VecRestoreArrayReadAndMemType : VecRestoreArrayRead)(from, &entry));
  PetscCall(PetscLogEventEnd(events.upload, 0, 0, 0, 0));
  PetscFunctionReturn(0);
}

PetscErrorCode ExportArray(const RowDistribution *distribution, PartArrays arrays, bool on_gpu, double to[])
{
  Team *team = distribution->team;
  const Reordering *r = &distribution->reordering;
  const PartArrays from = r->is_used ? r->buffer : arrays;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(events.download, 0, 0, 0, 0));
  if (r->is_used) Reorder(distribution, arrays, r->target, from);
  if (!DistributionIsDirect(distribution))
    PetscCall(StagedCopy(team, FROM_PARTS, &distribution->pieces, sizeof(double), Scatter,
                         &(HostVector){.distribution = distribution, .to = to}, from));
  else
    FOR_PARTS (team, p)
      (on_gpu ? Copy : Download)(team, p, to + distribution->first[p], from.at[p],
                                 distribution->layout->count[p] * sizeof(double));
  PetscCall(PetscLogEventEnd(events.download, 0, 0, 0, 0));
  PetscCall(TeamCheck(team));
  PetscFunctionReturn(0);
}

PetscErrorCode ExportVec(const RowDistribution *distribution, PartArrays from, Vec to)
{
  PetscScalar *entry;
  bool on_gpu = false;

  PetscFunctionBegin;
  PetscCall(TeamCheck(distribution->team)); /* after a failure the vector keeps what it had */
  if (DistributionIsOnOwnGPUs(distribution)) PetscCall(VecIsOnGPU(to, true, &on_gpu));
  PetscCall(on_gpu ? VecGetArrayWriteAndMemType(to, &entry, NULL) : VecGetArrayWrite(to, &entry));
  if (on_gpu) PetscCall(AwaitPetscsGPU());
  moving = true;
  const PetscErrorCode error = ExportArray(distribution, from, on_gpu, entry);
  moving = false;
  PetscCall((on_gpu ? VecRestoreArrayWriteAndMemType : VecRestoreArrayWrite)(to, &entry));
  PetscCall(error);
  PetscFunctionReturn(0);
}
