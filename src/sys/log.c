#include "log.h"

Events events;

static Tally tallies[2]; /* on the CPU, on GPUs */
static LoggedWork done;

PetscErrorCode LogInitialize(void)
{
#define KERNEL_NAME(name) "y" #name,
  static const char *const kernels[] = {ALL_KERNELS(KERNEL_NAME)};
  PetscClassId class;

  PetscFunctionBegin;
  PetscCall(PetscClassIdRegister("Yoke", &class));
  PetscCall(PetscLogEventRegister("YokeUpload", class, &events.upload));
  PetscCall(PetscLogEventRegister("YokeDownload", class, &events.download));
  PetscCall(PetscLogEventRegister("YokeMatMult", class, &events.mat_mult));
  PetscCall(PetscLogEventRegister("YokeMGSetUp", class, &events.set_up));
  PetscCall(PetscLogEventRegister("YokeMGCycle", class, &events.cycle));
  PetscCall(PetscLogEventRegister("YokeExchange", class, &events.exchange));
  for (int k = 0; k < KERNEL_COUNT; k++) PetscCall(PetscLogEventRegister(kernels[k], class, &events.kernel[k]));
  PetscCall(YokeResetUsage());
  PetscFunctionReturn(0);
}

Tally *LogTally(bool of_gpus) { return &tallies[of_gpus]; }

PetscErrorCode LogWork(double flops, double bytes_moved)
{
  done.flops += flops;
  done.bytes += bytes_moved;
  return PetscLogFlops(flops);
}

LoggedWork LogTotal(void) { return done; }

PetscErrorCode YokeGetUsage(PetscLogDouble *gpu_peak, PetscLogDouble *cpu_peak, PetscLogDouble *bytes_moved)
{
  PetscFunctionBegin;
  if (gpu_peak) *gpu_peak = (double)tallies[1].peak;
  if (cpu_peak) *cpu_peak = (double)tallies[0].peak;
  if (bytes_moved) *bytes_moved = done.bytes;
  PetscFunctionReturn(0);
}

PetscErrorCode YokeResetUsage(void)
{
  PetscFunctionBegin;
  tallies[0].peak = tallies[0].held;
  tallies[1].peak = tallies[1].held;
  done.bytes = 0;
  PetscFunctionReturn(0);
}
