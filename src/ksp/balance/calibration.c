#include "calibration.h"

typedef struct {
  System *s;
  LinOp a, m;
  ScaledOp *fused;  /* the cycle whose input the update scales, or NULL */
  SellMatrix level; /* if it has a halo, Amat as a level of multigrid */
  DVec x, y;        /* that level's */
} DryRun;

/* The kernels and barriers of an iteration of CG, with a step of length 0 so that it can be repeated without end. */
static PetscErrorCode Iterate(void *context)
{
  const DryRun *run = context;
  System *s = run->s;

  PetscFunctionBegin;
  ProfileLabel(s->team, "preconditioner", -1);
  PetscCall(LinOpApply(&run->m, &s->r, &s->z, &(DotProducts){.u = &s->r, .v = &s->w}));
  ProfileLabel(s->team, "direction", -1);
  PetscCall(VectorAXPBY(&s->p, (Term){&s->z, 1}, (Term){&s->p, 0.5}));
  ProfileLabel(s->team, "product", -1);
  PetscCall(LinOpApply(&run->a, &s->p, &s->w, &(DotProducts){.u = &s->p}));
  ProfileLabel(s->team, "update", -1);
  PetscCall(VectorCGUpdate(&s->x, &s->r, (Scalar){0, NULL}, &s->p, &s->w,
                           run->fused ? ScaledOpExpect(run->fused) : (ScaledCopy){NULL, NULL, 0}));
  PetscCall(TeamCheck(s->team));
  if (run->level.halo) PetscCall(SpMV(&run->y, &run->level, (Term){&run->x, 1}, (Term){&run->x, 1}));
  PetscFunctionReturn(0);
}

static PetscErrorCode Time(Arena *arena, DryRun *run, double seconds, Profile *profile)
{
  System *s = run->s;
  const DVec *read[] = {&s->x, &s->r, &s->p, &s->w};
  double share[MAX_DEVICES];

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(read); k++) PetscCall(VectorRandomize(read[k], 0, NULL));
  LayoutShares(s->layout, share);
  PetscCall(ProfileDryRun(arena, Iterate, run, share, seconds, profile));
  PetscFunctionReturn(0);
}

/* Where the steps stay on the device, only the cycle is waited for. The other reductions are still counted, for plans
 * with more parts. */
PetscErrorCode ProfileSystem(Arena *arena, System *s, double seconds, Profile *profile)
{
  const bool is_fused = SystemStepsOnDevice(s) && KeepsScalars(s->layout);
  s->cycle.size = 1;
  s->cycle.trusts_size = true; /* a dry run's sums mean nothing */
  const PetscErrorCode error =
      Time(arena, &(DryRun){.s = s, .a = s->a, .m = s->m, .fused = is_fused ? &s->cycle : NULL}, seconds, profile);
  s->cycle.trusts_size = s->cycle.has_input = false;
  for (int k = 0; is_fused && !error && k < profile->count; k++)
    if (profile->label[k].level < 0) profile->phase[k].barrier = 0;
  return error;
}

static void Multiply(Phase *phase, double factor)
{
  for (int d = 0; d < MAX_DEVICES; d++) {
    phase->latency[d] *= factor;
    phase->whole[d] *= factor;
  }
  phase->link *= factor;
  phase->barrier *= factor;
}

static void WeighSetUp(const Team *team, const Split *split, Iteration iteration, Split *better, double *gain)
{
  const int cpu = team->device_count - 1;
  double gain_without = 0;
  Split without;
  iteration.most[cpu] = 0;
  SplitOptimize(team, split, &iteration, &without, &gain_without);
  if (!without.modelled || split->share[cpu] == 0 ||
      (better->share[cpu] > 0 && *gain > MIN_MULTIGRID_GAIN * gain_without))
    return;
  *better = without;
  *gain = MIN_MULTIGRID_GAIN * gain_without;
}

/* The CPU takes some four runs to fill its caches, so the dry run has time for about a dozen. It takes Jacobi for the
 * preconditioner, and adds one of a cycle's products. */
PetscErrorCode Calibrate(System *s, Split *better, double *gain)
{
  const Split *split = &s->distribution->split;
  SellMatrix *a = &s->device_mat->exact;
  Profile profile;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(s->arena, &work));
  DVec jacobi = VectorCreate(work, s->layout, NULL, FP64);
  DryRun run = {.s = s, .a = LinOpFromSell(a), .m = LinOpFromDiagonal(&jacobi)};
  SellInvertDiagonal(a, &jacobi);
  if (split->options.multigrid) {
    PetscCall(SellScaledCopy(work, a, a->halo, &(Scaling){.left = jacobi.data}, FP32, &run.level));
    run.level.phase = "level";
    run.x = VectorCreate(work, s->layout, a->halo->width, FP32);
    run.y = VectorCreate(work, s->layout, NULL, FP32);
    PetscCall(VectorRandomize(&run.x, 0, NULL));
  }
  PetscCall(Time(work, &run, split->options.multigrid ? 0.1 : 0.04, &profile));
  for (int k = 0; k < profile.count; k++)
    if (profile.label[k].level == 0) Multiply(&profile.phase[k], CYCLE_PRODUCTS);
  ModelDoubtCpu(s->team->device_count - 1, profile.count, profile.phase);
  Iteration iteration = ProfileIteration(s->team, &profile, split->options.model);
  SplitOptimize(s->team, split, &iteration, better, gain);
  if (split->options.multigrid) WeighSetUp(s->team, split, iteration, better, gain);
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
