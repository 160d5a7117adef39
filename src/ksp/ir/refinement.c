/* Iterative refinement: the residual and the update in double, the correction by an inner solver. */
#include "inner.h"
#include "data.h"

/* So many refinements in double that find no smaller residual end the solve. */
enum { MAX_IDLE = 3 };

typedef struct {
  KSP_YokeIR *ir;
  KSP ksp;
  Inner inner;
  double best;
  int idle;
  bool compensates; /* for the rounding of b - A x */
} State;

static PetscErrorCode Report(const State *k)
{
  System *s = &k->ir->solver.system;
  double norm = 0;

  PetscFunctionBegin;
  PetscCall(SystemNorm(s, &s->r, &norm));
  PetscCall(SolverReport(&k->ir->solver, norm));
  PetscFunctionReturn(0);
}

static PetscErrorCode Open(State *k, Precision precision)
{
  PetscFunctionBegin;
  PetscCall(InnerClose(&k->inner));
  PetscCall(InnerOpen(&k->ir->solver.system, precision, &k->inner));
  k->ir->record.precision = k->inner.precision;
  PetscFunctionReturn(0);
}

/* Of a preconditioner that PETSc applies, nothing says that it is symmetric. */
static PetscErrorCode ChooseSolver(State *k)
{
  bool symmetric = false;

  PetscFunctionBegin;
  PetscCall(Open(k, k->ir->options.precision == KSP_YOKEIR_PRECISION_DOUBLE ? FP64 : FP32));
  k->ir->record.type = k->ir->options.type;
  if (k->ir->options.type != KSP_YOKEIR_INNER_AUTO) PetscFunctionReturn(0);
  if (k->inner.scale_in && !k->inner.system->petsc_preconditions) PetscCall(InnerIsSymmetric(&k->inner, &symmetric));
  k->ir->record.type = symmetric ? KSP_YOKEIR_INNER_CG : KSP_YOKEIR_INNER_GMRES;
  PetscFunctionReturn(0);
}

/* Rounding the matrix to float leaves about four digits of a correction right on a fine mesh. None is asked for more
   than the solve still needs. */
static InnerSolve Plan(const State *k)
{
  const InnerOptions *o = &k->ir->options;
  const double usual = k->inner.precision == FP32 ? 1e-4 : 1e-10;
  const double needed = k->ksp->rnorm > 0 ? PetscMin(0.5 * k->ksp->ttol / k->ksp->rnorm, 0.5) : 0;
  const int most = k->ir->record.type == KSP_YOKEIR_INNER_GMRES ? 30 : 1000;
  return (InnerSolve){.type = k->ir->record.type,
                      .tolerance = PetscMax(o->rtol > 0 ? o->rtol : usual, needed),
                      .max_iterations = o->max_it > 0 ? (int)PetscMin(o->max_it, INT_MAX) : most};
}

static PetscErrorCode Refine(State *k, InnerSolve *solve)
{
  System *s = &k->ir->solver.system;

  PetscFunctionBegin;
  PetscCall(InnerCorrect(&k->inner, solve));
  k->ksp->its++;
  PetscCall(SystemResidual(s, &s->r));
  if (k->compensates) PetscCall(SystemCompensatedResidual(s));
  PetscCall(PetscInfo(k->ksp, "%d inner iterations, to a reduction of %g\n", solve->iterations, solve->reduction));
  k->ir->record.iterations += solve->iterations;
  PetscFunctionReturn(0);
}

/* In a badly conditioned system the rounding of b - A x is worth more than the tolerance, although x could be better.
 */
static PetscErrorCode BeginCompensating(State *k)
{
  k->compensates = true;
  k->best = INFINITY;
  k->idle = 0;
  return SystemCompensatedResidual(&k->ir->solver.system);
}

/* The last resort: so far only the cycle's vectors have been doubles. */
static PetscErrorCode PromoteLevels(State *k)
{
  bool promoted = false;

  PetscFunctionBegin;
  PetscCall(InnerClose(&k->inner));
  PetscCall(SolverPromote(&k->ir->solver, &promoted));
  PetscCall(promoted ? Open(k, FP64) : SolverGiveUp(&k->ir->solver));
  k->idle = 0;
  PetscFunctionReturn(0);
}

/* A refinement that falls far short of what its inner solver computed has met the limit of that one's precision. */
static PetscErrorCode Judge(State *k, const InnerSolve *solve, double before)
{
  InnerRecord *record = &k->ir->record;
  const bool has_norm = k->ksp->normtype != KSP_NORM_NONE;
  const double norm = k->ksp->rnorm;
  const bool stagnates = has_norm && solve->reduction < 0.25 && norm > 0.5 * before;
  const bool cg_fails = record->type == KSP_YOKEIR_INNER_CG && k->ir->options.type == KSP_YOKEIR_INNER_AUTO &&
                        (solve->broke_down || solve->reduction > 1);
  const bool can_compensate = !k->compensates && !SystemMultipliesInPetsc(&k->ir->solver.system);

  PetscFunctionBegin;
  k->idle = has_norm && !(norm < k->best) ? k->idle + 1 : 0;
  k->best = PetscMin(k->best, norm);
  if (record->precision == FP32 && (stagnates || solve->broke_down || cg_fails || k->idle == MAX_IDLE)) {
    PetscCall(Open(k, FP64));
    record->raised_at = k->ksp->its;
    k->idle = 0;
  } else if (cg_fails) {
    record->type = KSP_YOKEIR_INNER_GMRES;
    k->idle = 0;
  } else if (stagnates && can_compensate) {
    PetscCall(BeginCompensating(k));
  } else if (k->idle == MAX_IDLE || (solve->broke_down && !solve->iterations)) {
    PetscCall(PromoteLevels(k));
  }
  PetscFunctionReturn(0);
}

PetscErrorCode IterateYokeIR(Solver *solver)
{
  KSP_YokeIR *ir = solver->system.ksp->data;
  const System *s = &ir->solver.system;
  KSP ksp = s->ksp;
  State k = {.ir = ir, .ksp = ksp};

  PetscFunctionBegin;
  ir->record = (InnerRecord){.type = KSP_YOKEIR_INNER_AUTO};
  PetscCall(SolverFirstResidual(&ir->solver));
  PetscCall(Report(&k));
  k.best = ksp->rnorm;
  k.compensates = SystemHasCycle(s) && !SystemMultipliesInPetsc(s) && HierarchyHasFaintModes(s->hierarchy);
  while (!ksp->reason && ksp->its < ksp->max_it) {
    const double before = ksp->rnorm;
    if (!k.inner.arena) PetscCall(ChooseSolver(&k));
    InnerSolve solve = Plan(&k);
    PetscCall(Refine(&k, &solve));
    PetscCall(Report(&k));
    if (!ksp->reason && ksp->its < ksp->max_it) PetscCall(Judge(&k, &solve, before));
  }
  if (!ksp->reason) ksp->reason = KSP_DIVERGED_ITS;
  PetscCall(InnerClose(&k.inner));
  PetscFunctionReturn(0);
}
