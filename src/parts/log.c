#include "log.h"

Events events;

static int64_t held[2], peak[2]; /* on the CPU, on GPUs */
static double moved;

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

void LogHeld(const Executor *executor, int64_t bytes)
{
  const int kind = executor->is_gpu;
  held[kind] += bytes;
  peak[kind] = PetscMax(peak[kind], held[kind]);
}

PetscErrorCode LogWork(double flops, double bytes_moved)
{
  moved += bytes_moved;
  return PetscLogFlops(flops);
}

PetscErrorCode YokeGetUsage(PetscLogDouble *gpu_peak, PetscLogDouble *cpu_peak, PetscLogDouble *bytes_moved)
{
  PetscFunctionBegin;
  if (gpu_peak) *gpu_peak = (double)peak[1];
  if (cpu_peak) *cpu_peak = (double)peak[0];
  if (bytes_moved) *bytes_moved = moved;
  PetscFunctionReturn(0);
}

PetscErrorCode YokeResetUsage(void)
{
  PetscFunctionBegin;
  peak[0] = held[0], peak[1] = held[1], moved = 0;
  PetscFunctionReturn(0);
}
