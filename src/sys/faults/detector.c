#include "detector.h"

void DetectorBegin(Team *team, YokeRedundancy redundancy, FaultDetector *detector)
{
  *detector = (FaultDetector){.team = team, .outer = team->detector, .redundancy = redundancy};
  team->detector = detector;
}

void DetectorEnd(FaultDetector *detector)
{
  Team *team = detector->team;
  FOR_PARTS (team, p) ExecutorRelease(team->executor[p], detector->scratch[p].memory, detector->scratch[p].bytes);
  team->detector = detector->outer;
}

void DetectorClearFault(FaultDetector *detector, bool was_in_a_kernel)
{
  detector->has_fault = false;
  if (was_in_a_kernel && detector->redundancy == YOKE_REDUNDANCY_CHECKSUM)
    detector->redundancy = YOKE_REDUNDANCY_INTERLEAVED;
}

/* Returns NULL after a failure. */
static double *Scratch(FaultDetector *detector, int p, int64_t doubles)
{
  Executor *executor = detector->team->executor[p];
  CommBuffer *scratch = &detector->scratch[p];
  const size_t bytes = doubles * sizeof(double);
  if (scratch->memory && scratch->bytes >= bytes) return scratch->memory;
  ExecutorRelease(executor, scratch->memory, scratch->bytes);
  *scratch = (CommBuffer){ExecutorAllocate(executor, bytes), bytes};
  return scratch->memory;
}

static void RunAs(RedundancyMode mode, Executor *executor, KernelId kernel, int n, const void *arguments, Guard guard)
{
  guard.mode = mode;
  if (!executor->failure) executor->guarded[kernel](executor, n, arguments, &guard);
}

/* The tuned product compares by itself. Its dot is kept and compared by a copy of the sums onto themselves. */
static void MultiplyTwice(Executor *executor, const SellSpMVArgs *k, Guard guard)
{
  const AXPBYArgs sums = {.precision = FP64, .y = executor->sums, .u = executor->sums, .a = 1};
  const Guard of_sums = {.scratch = guard.scratch + k->m.rows, .fault_flag = guard.fault_flag, .fault.item = -1};
  SellSpMVArgs first = *k, second = *k;
  first.y = guard.scratch;
  second.twin = guard.scratch;
  second.fault_flag = guard.fault_flag;
  executor->kernel[KERNEL_SellSpMV](executor, k->m.slices, &first);
  if (k->dot) RunAs(RUN_FIRST, executor, KERNEL_AXPBY, 1, &sums, of_sums);
  if (guard.fault.item >= 0)
    executor->kernel[KERNEL_Flip](executor, 1, &(FlipArgs){k->precision, guard.fault.bit, first.y, guard.fault.item});
  executor->kernel[KERNEL_SellSpMV](executor, k->m.slices, &second);
  if (k->dot) RunAs(RUN_SECOND, executor, KERNEL_AXPBY, 1, &sums, of_sums);
}

static RedundancyMode ModeOf(const FaultDetector *detector)
{
  static const RedundancyMode modes[] = {[YOKE_REDUNDANCY_NONE] = RUN_ONCE,
                                         [YOKE_REDUNDANCY_TWICE] = RUN_SECOND,
                                         [YOKE_REDUNDANCY_INTERLEAVED] = RUN_INTERLEAVED,
                                         [YOKE_REDUNDANCY_PAIRED] = RUN_PAIRED,
                                         [YOKE_REDUNDANCY_CHECKSUM] = RUN_INTERLEAVED};
  return detector->skips_redundancy ? RUN_ONCE : modes[detector->redundancy];
}

bool DetectorRunKernel(FaultDetector *detector, int p, KernelId kernel, int n, const void *arguments)
{
  Executor *executor = detector->team->executor[p];
  const SellSpMVArgs *product = kernel == KERNEL_SellSpMV ? arguments : NULL;
  const RedundancyMode mode = ModeOf(detector);
  if (!executor->guarded[kernel]) return false;
  if (product) n = product->m.rows;
  Guard guard = {.fault_flag = executor->fault_flag,
                 .fault = InjectionBeforeKernel(&detector->injection, detector->team, p, n)};
  if (mode == RUN_ONCE && guard.fault.item < 0) return false;
  if (mode == RUN_SECOND || (mode == RUN_PAIRED && !executor->is_gpu))
    guard.scratch = Scratch(detector, p, (int64_t)WRITES * n);
  if (executor->failure) return true;
  if (mode == RUN_SECOND && product) {
    MultiplyTwice(executor, product, guard);
  } else {
    if (mode == RUN_SECOND) RunAs(RUN_FIRST, executor, kernel, n, arguments, guard);
    RunAs(mode, executor, kernel, n, arguments, guard);
  }
  return true;
}

static PetscErrorCode Repeat(FaultDetector *detector, const CheckedTask *task, bool *sound)
{
  Team *team = detector->team;

  PetscFunctionBegin;
  for (int faults = 0; faults < MAX_FAULTS; faults++) {
    task->audit(task->context, AUDIT_TAKE);
    PetscCall(task->work(task->context));
    bool intact = task->audit(task->context, AUDIT_COMPARE);
    PetscCall(TeamCheck(team));
    PetscCall(AllTrue(team->comm, intact, &intact));
    *sound = intact && !detector->has_fault;
    if (*sound) break;
    PetscCall(PetscInfo(NULL, "Yoke found a fault in %s, and repeats\n", intact ? "a kernel" : "stored data"));
    if (!intact) WITHOUT_FAULT_CHECKS(team, task->rebuild(task->context));
    DetectorClearFault(detector, intact);
  }
  PetscFunctionReturn(0);
}

PetscErrorCode RunChecked(Team *team, const CheckedTask *task, bool *sound)
{
  Protection protection;
  FaultDetector detector;

  PetscFunctionBegin;
  PetscCall(ProtectionGet(team->comm, &protection));
  *sound = true;
  if (!protection.redundancy) {
    WITHOUT_FAULT_CHECKS(team, task->work(task->context));
    PetscFunctionReturn(0);
  }
  DetectorBegin(team, protection.redundancy, &detector);
  const PetscErrorCode error = Repeat(&detector, task, sound);
  DetectorEnd(&detector);
  PetscCall(error);
  PetscFunctionReturn(0);
}
