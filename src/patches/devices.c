/* Offers the devices of a rank, and their rates, to the kernels of the program. These calls use a team of this rank
   alone, so each rank that asks opens its card, even one that hands its rows to another for a solve. */
#include "backend/gpu.h"
#include "mat/partitioning/speeds.h"
#include <yoke.h>

PetscErrorCode YokeGetPatchDevices(PetscInt *threads, PetscInt *gpu, void **stream)
{
  Team *team = NULL;
  int device = -1;

  PetscFunctionBegin;
  PetscCall(TeamJoin(PETSC_COMM_SELF, &team));
  void *own = team->executor[0]->is_gpu ? GpuStream(team->executor[0], &device) : NULL;
  if (threads) *threads = team->settings.threads;
  if (gpu) *gpu = device;
  if (stream) *stream = own;
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

/* A core that turns to another patch waits for memory about as long as it takes to stream a kilobyte. A packed launch
   pays nothing for a patch. */
PetscErrorCode YokeGetPatchCosts(PetscLogDouble memory_bytes, PetscLogDouble bus_bytes, YokePatchCost *cpu,
                                 YokePatchCost *gpu)
{
  Team *team = NULL;

  PetscFunctionBegin;
  PetscCheck(cpu && gpu, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The costs need somewhere to go");
  PetscCheck(memory_bytes >= 0 && bus_bytes >= 0 && isfinite(memory_bytes + bus_bytes), PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "The bytes for a cell must be finite and not negative");
  PetscCall(TeamJoin(PETSC_COMM_SELF, &team));
  const PetscErrorCode error = MeasureAllRates(team);
  const Rates *host = &team->rates[team->count - 1], *card = &team->rates[0];
  const int queued = bus_bytes > 0 ? 3 : 1; /* the kernel, and a copy each way */
  *cpu = (YokePatchCost){host->launch + host->wait, 1024 * host->stream, memory_bytes * host->stream};
  *gpu = (YokePatchCost){queued * card->launch + card->wait, 0, memory_bytes * card->stream + bus_bytes * card->bus};
  if (!team->devices.accelerators) *gpu = (YokePatchCost){INFINITY, 0, 0};
  PetscCall(TeamRelease(&team));
  PetscCall(error);
  PetscFunctionReturn(0);
}
