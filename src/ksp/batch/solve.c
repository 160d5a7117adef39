#include "solve.h"
#include "ksp/symmetry.h"
#include "lockstep.h"
#include "mat/import/import_batch.h"
#include "pc/amg/batch_cycle.h"
#include "pc/mg/yokemg.h"

/* A batch cannot raise the effort, so it leaves a slow solve to one that can. */
enum { ITERATIONS_AT_LOW_EFFORT = 64, BATCHES = 7 };

typedef struct {
  Solver *solver;
  Methods methods;
  Mat b, x;
  PetscInt first; /* column of the present batch */
  PetscBool guess_zero;
  Lockstep l;
  /* Of all columns so far. */
  KSPConvergedReason reason;
  PetscInt its;
  PetscReal norm;
} Job;

/* A batch does none of what KSPSolve() does around a method for a program that asks. */
static bool IsPlain(KSP ksp)
{
  const KSPConvergedDefaultCtx *test = ksp->cnvP;
  return !KSPIsObserved(ksp) && ksp->normtype != KSP_NORM_NONE && !ksp->transpose_solve && !KSPScalesMatrix(ksp) &&
         !ksp->guess && !ksp->guess_knoll && !ksp->presolve && !ksp->postsolve && !ksp->calc_sings &&
         !(test && (test->initialrtol || test->mininitialrtol || test->convmaxits));
}

/* Opens the lockstep's arena, unless the system takes no batches. */
static PetscErrorCode Begin(Job *job, bool is_cg)
{
  System *s = &job->solver->system;
  KSP ksp = s->ksp;
  Lockstep *l = &job->l;
  const bool is_left = !is_cg && ksp->normtype == KSP_NORM_PRECONDITIONED;
  const int batches = BATCHES + (is_cg ? 0 : (is_left ? 1 : 2) * job->methods.restart);
  bool has_doubts = false, fit = false;

  PetscFunctionBegin;
  *l = (Lockstep){.system = s, .max_its = (int)PetscMin(ksp->max_it, INT_MAX), .unit = AllColumns(1)};
  if (s->hierarchy) {
    l->precision = is_left ? FP64 : s->hierarchy->options.precision;
    PetscCall(PCYokeMGHasDoubts(ksp->pc, &has_doubts));
    if (!has_doubts) PetscCall(PCYokeMGPrepareBatches(ksp->pc, l->precision, batches, &l->hierarchy));
    if (PCYokeMGMayRaiseEffort(ksp->pc) || PCYokeMGMayRaiseUnsymmetricEffort(ksp->pc))
      l->max_its = PetscMin(l->max_its, ITERATIONS_AT_LOW_EFFORT);
  } else {
    PetscCall(BatchesFit(s->layout, batches, &fit));
    if (fit) PetscCall(HalosWidenForBatches(s->team));
  }
  if (!fit && !l->hierarchy) PetscFunctionReturn(0);
  PetscCall(ArenaOpen(s->solve, &l->arena));
  DVec *batch[] = {&l->b, &l->x, &l->r, &l->z, &l->p, &l->w, &l->spare};
  for (int k = 0; k < BATCHES - !s->null_space.basis.columns; k++) *batch[k] = LockstepBatch(l, l->arena);
  PetscCall(TeamCheck(s->team));
  PetscFunctionReturn(0);
}

static PetscErrorCode LoadColumns(Job *job, bool *is_zero)
{
  System *s = &job->solver->system;
  KSP ksp = s->ksp;
  Lockstep *l = &job->l;
  MatNullSpace left_null_space;
  PetscInt columns;
  Vec b, x;

  PetscFunctionBegin;
  *is_zero = job->guess_zero;
  PetscCall(MatGetSize(job->b, NULL, &columns));
  for (PetscInt c = job->first;
       c < PetscMin(columns, job->first + BATCH) && s->hierarchy && s->hierarchy->dirichlet.layout; c++) {
    PetscBool guess_zero = job->guess_zero;
    PetscCall(MatDenseGetColumnVecRead(job->b, c, &b));
    PetscCall(MatDenseGetColumnVec(job->x, c, &x));
    PetscCall(PCYokeMGSolveDirichletRows(ksp->pc, ksp, b, x, &guess_zero));
    PetscCall(MatDenseRestoreColumnVec(job->x, c, &x));
    PetscCall(MatDenseRestoreColumnVecRead(job->b, c, &b));
    *is_zero &= guess_zero;
  }
  PetscCall(MatGetTransposeNullSpace(ksp->pc->mat, &left_null_space));
  PetscCall(ImportBatch(s->distribution, job->b, job->first, left_null_space, &l->w, &l->b));
  PetscCall(*is_zero ? VectorSet(&l->x, 0) : ImportBatch(s->distribution, job->x, job->first, NULL, &l->w, &l->x));
  PetscFunctionReturn(0);
}

/* Of the KSP's type. Unless that is the unpreconditioned one, it leaves z = M r and its dots. */
static PetscErrorCode TakeNorms(Lockstep *l, const DVec *r, BatchDots *dots, ByColumn *norm)
{
  const KSPNormType type = l->system->ksp->normtype;

  PetscFunctionBegin;
  if (l->hierarchy) PetscCall(BatchCycleUnits(l->hierarchy, r, &l->unit));
  *dots = (BatchDots){.u = r};
  PetscCall(type == KSP_NORM_UNPRECONDITIONED ? BatchNorms(NULL, r, norm) : LockstepPrecondition(l, r, &l->z, dots));
  for (int c = 0; c < BATCH && type != KSP_NORM_UNPRECONDITIONED; c++)
    norm->of[c] = sqrt(type == KSP_NORM_NATURAL ? fabs(dots->y_dot_u.of[c]) : dots->y_dot_y.of[c]);
  PetscFunctionReturn(0);
}

/* The residuals of the converged columns must pass the checks of ksp/verdict.c. Squares that underflow pass nothing but
   a column of zeros, whose sum is zero too. */
static PetscErrorCode CheckResiduals(Lockstep *l)
{
  System *s = l->system;
  BatchDots b = {.u = NULL};
  const DVec *weight = NULL;
  ByColumn r;

  PetscFunctionBegin;
  for (Measure m = PLAIN; m <= SCALED; m++) {
    if (m == SCALED) PetscCall(SystemInverseDiagonal(s, &s->p, &weight));
    PetscCall(BatchNorms(weight, &l->r, &r));
    PetscCall(BatchWeigh(s->layout, NULL, weight, false, (BatchTerm){&l->b, AllColumns(1)}, &b));
    for (int c = 0; c < BATCH; c++) {
      const double size = sqrt(b.y_dot_y.of[c]);
      const bool is_in_range = isfinite(size) && (size > 1e-130 || b.sum.of[c] == 0);
      if (l->state[c] == COLUMN_CONVERGED && !(is_in_range && r.of[c] <= ResidualTolerance(s->ksp, m) * size))
        l->state[c] = COLUMN_LEFT;
    }
  }
  PetscFunctionReturn(0);
}

/* Judges each column by its true residual. A claim that this does not bear out is left to an ordinary solve. */
static void Judge(Lockstep *l, ByColumn norm)
{
  for (int c = 0; c < BATCH; c++) {
    if (l->state[c] > COLUMN_CLAIMS) continue;
    l->norm.of[c] = norm.of[c];
    if (!isfinite(norm.of[c]) || !isfinite(l->tolerance.of[c])) l->state[c] = COLUMN_FAILED;
    else if (norm.of[c] <= l->tolerance.of[c]) l->state[c] = COLUMN_CONVERGED;
    else if (l->state[c] == COLUMN_CLAIMS || l->its == l->max_its) l->state[c] = COLUMN_LEFT;
  }
}

static PetscErrorCode SolveBatch(void *context)
{
  Job *job = context;
  System *s = &job->solver->system;
  KSP ksp = s->ksp;
  Lockstep *l = &job->l;
  bool is_cg = job->methods.may_use_cg, is_zero = true;
  BatchDots dots;
  ByColumn norm = AllColumns(0);

  PetscFunctionBegin;
  l->arena = NULL;
  if (SystemMultipliesInPetsc(s) || s->petsc_preconditions) PetscFunctionReturn(0);
  if (is_cg && job->methods.restart) PetscCall(SystemIsSymmetric(s, &is_cg));
  PetscCall(Begin(job, is_cg));
  if (!l->arena) PetscFunctionReturn(0);
  PetscCall(LoadColumns(job, &is_zero));
  PetscCall(TakeNorms(l, &l->b, &dots, &norm));
  for (int c = 0; c < BATCH; c++) l->tolerance.of[c] = PetscMax(ksp->abstol, ksp->rtol * norm.of[c]);
  for (bool is_first = true;; is_first = false) {
    const bool is_b = is_first && is_zero;
    PetscCall(is_b ? VectorCopy(&l->r, &l->b) : LockstepMultiply(l, &l->r, (Term){&l->x, -1}, (Term){&l->b, 1}));
    if (!is_b) PetscCall(TakeNorms(l, &l->r, &dots, &norm));
    if (is_first) l->best = norm;
    Judge(l, norm);
    if (!LockstepGoesOn(l)) break;
    PetscCall(is_cg ? LockstepCG(l, dots) : LockstepGMRES(l, job->methods.restart));
  }
  PetscCall(CheckResiduals(l));
  PetscFunctionReturn(0);
}

/* The first failure is the reason of the whole. */
static void NoteColumn(Job *job, KSPConvergedReason reason, PetscInt its, double norm)
{
  if (job->reason >= 0 && (reason < 0 || job->reason != KSP_CONVERGED_RTOL)) job->reason = reason;
  job->its = PetscMax(job->its, its);
  job->norm = fmax(job->norm, norm);
}

/* Goes on from the column's x if it has had any iterations. */
static PetscErrorCode SolveColumn(Job *job, PetscInt column, PetscInt its)
{
  KSP ksp = job->solver->system.ksp;
  const PetscInt max_it = ksp->max_it;
  const PetscBool must_converge = ksp->errorifnotconverged;
  Vec b, x;

  PetscFunctionBegin;
  PetscCall(MatDenseGetColumnVecRead(job->b, column, &b));
  PetscCall(MatDenseGetColumnVec(job->x, column, &x));
  ksp->guess_zero = its ? PETSC_FALSE : job->guess_zero;
  ksp->max_it -= its;
  ksp->errorifnotconverged = PETSC_FALSE;
  const PetscErrorCode error = ksp->transpose_solve ? KSPSolveTranspose(ksp, b, x) : KSPSolve(ksp, b, x);
  ksp->guess_zero = job->guess_zero;
  ksp->max_it = max_it;
  ksp->errorifnotconverged = must_converge;
  PetscCall(MatDenseRestoreColumnVec(job->x, column, &x));
  PetscCall(MatDenseRestoreColumnVecRead(job->b, column, &b));
  PetscCall(error);
  NoteColumn(job, ksp->reason, its + ksp->its, ksp->rnorm);
  PetscFunctionReturn(0);
}

/* So many columns from `first` on. */
static PetscErrorCode SolveColumns(Job *job, int count)
{
  System *s = &job->solver->system;
  KSP ksp = s->ksp;
  Lockstep *l = &job->l;
  Protection protection;
  bool has_failed[BATCH];

  PetscFunctionBegin;
  l->arena = NULL;
  PetscCall(ProtectionGet(PetscObjectComm((PetscObject)ksp), &protection));
  if (count >= FEWEST_IN_BATCH && IsPlain(ksp) && !protection.redundancy)
    PetscCall(SolverRunOnCurrentSystem(job->solver, SolveBatch, job));
  for (int c = 0; c < BATCH; c++) has_failed[c] = !l->arena || l->state[c] == COLUMN_FAILED;
  if (l->arena) PetscCall(ExportBatch(s->distribution, &l->x, has_failed, &l->w, job->x, job->first));
  if (l->arena) PetscCall(PetscInfo(ksp, "A batch has taken %d iterations\n", l->its));
  PetscCall(ArenaClose(&l->arena));
  for (int c = 0; c < count; c++) {
    if (!has_failed[c] && l->state[c] == COLUMN_LEFT && l->its_of[c] == ksp->max_it) {
      NoteColumn(job, KSP_DIVERGED_ITS, l->its_of[c], l->norm.of[c]);
      continue;
    }
    if (has_failed[c] || l->state[c] != COLUMN_CONVERGED) {
      PetscCall(SolveColumn(job, job->first + c, has_failed[c] ? 0 : l->its_of[c]));
      continue;
    }
    NoteColumn(job, l->norm.of[c] < ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL, l->its_of[c], l->norm.of[c]);
    job->solver->batched_columns++;
  }
  PetscFunctionReturn(0);
}

PetscErrorCode SolverMatSolve(Solver *solver, Methods methods, Mat b, Mat x)
{
  KSP ksp = solver->system.ksp;
  Job job = {.solver = solver,
             .methods = methods,
             .b = b,
             .x = x,
             .guess_zero = ksp->guess_zero,
             .reason = KSP_CONVERGED_ATOL};
  PetscInt columns;

  PetscFunctionBegin;
  solver->why = NULL;
  PetscCall(MatGetSize(b, NULL, &columns));
  for (; job.first < columns; job.first += BATCH)
    PetscCall(SolveColumns(&job, (int)PetscMin(columns - job.first, BATCH)));
  ksp->reason = job.reason;
  ksp->its = job.its;
  ksp->rnorm = job.norm;
  PetscCheck(!ksp->errorifnotconverged || ksp->reason > 0, PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED,
             "KSPMatSolve() has not converged in every column, reason %s", KSPConvergedReasons[ksp->reason]);
  PetscFunctionReturn(0);
}
