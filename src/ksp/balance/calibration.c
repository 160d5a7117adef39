#include "calibration.h"
#include "sys/timing/profile.h"

typedef struct {
  System *s;
  SellMatrix level; /* Amat as a level of multigrid, if that is the preconditioner */
  PartArrays inverse_diagonal, x, y;
} Trial;

/* An iteration with Jacobi's preconditioner, and one of a cycle's products. */
static PetscErrorCode Iterate(void *context)
{
  Trial *t = context;
  System *s = t->s;
  double unused;

  PetscFunctionBegin;
  PetscCall(VectorScaleOut(s->layout, &t->inverse_diagonal, false, FP64, (Term){&s->r, 1},
                           &(Output){.z = &s->z, .r = &s->r, .w = &s->w}));
  PetscCall(VectorCombine(s->layout, FP64, 0, (Term){&s->z, 1}, (Term){&s->p, 0.5}, &s->p));
  PetscCall(SpMVDot(&s->device_mat->exact, &s->p, NO_TERM, &s->w, &unused));
  PetscCall(VectorAdvance(s->layout, 0, &s->p, &s->w, &s->x, &s->r, &unused));
  ProfileLabel(s->team, "level", 0);
  if (t->level.halo) PetscCall(SpMV(&t->level, FP32, (Term){&t->x, 1}, (Term){&t->x, 1}, NO_TERM, NO_TERM, &t->y));
  PetscFunctionReturn(0);
}

static void Multiply(Phase *phase, double factor)
{
  for (int d = 0; d < MAX_DEVICES; d++) phase->latency[d] *= factor, phase->whole[d] *= factor;
  phase->link *= factor, phase->barrier *= factor;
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
  *better = without, *gain = MIN_MULTIGRID_GAIN * gain_without;
}

/* The CPU takes some four runs to fill its caches, so the rehearsal has time for about a dozen. */
PetscErrorCode Calibrate(System *s, Split *better, double *gain)
{
  const Split *split = &s->distribution->split;
  const SellMatrix *a = &s->device_mat->exact;
  double share[MAX_DEVICES];
  Trial trial = {.s = s};
  Profile profile;
  Arena *work;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(s->arena, &work));
  PetscCall(SystemRandomize(s));
  trial.inverse_diagonal = PartArraysCreate(work, s->layout->count, sizeof(double));
  SellInvertDiagonal(a, &trial.inverse_diagonal);
  if (split->options.multigrid) {
    SellScaledCopy(work, a, a->halo, &(Scaling){.left = trial.inverse_diagonal}, FP32, &trial.level);
    trial.x = PartArraysCreate(work, a->halo->width, sizeof(float)),
    trial.y = PartArraysCreate(work, s->layout->count, sizeof(float));
    PetscCall(VectorRandomize(s->layout, FP32, 0, NULL, &trial.x));
  }
  LayoutShares(s->layout, share);
  PetscCall(ProfileDryRun(work, Iterate, &trial, share, split->options.multigrid ? 0.1 : 0.04, &profile));
  for (int k = 0; k < profile.count; k++)
    if (profile.label[k].level == 0) Multiply(&profile.phase[k], CYCLE_PRODUCTS);
  ModelDoubtCpu(s->team->device_count - 1, profile.count, profile.phase);
  Iteration iteration = ProfileIteration(s->team, &profile, split->options.model);
  SplitOptimize(s->team, split, &iteration, better, gain);
  if (split->options.multigrid) WeighSetUp(s->team, split, iteration, better, gain);
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
