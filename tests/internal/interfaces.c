/* The numerical layer with no PETSc solver around it: a hierarchy on a matrix that was made on the parts, a coarsener
   of the test's own with its own restriction, and the Krylov methods on bare operators. ranks: 1 3 */
#include "ksp/cg/cg.h"
#include "ksp/gmres/gmres.h"
#include "mat/import/device_mat.h"
#include "mat/import/split.h"
#include "pc/amg/cycle.h"
#include "pc/amg/hierarchy.h"
#include "solves.h"

typedef struct {
  Team *team;
  Arena *arena;
  RowDistribution *distribution;
  DeviceMat *device_mat;
  Mat A;
  AmgInputs inputs;
  Hierarchy h;
} World;

static const AmgOptions usual = {.coarsener = &classical_coarsener,
                                 .precision = FP64,
                                 .threshold = 0.25,
                                 .rounding = {1e-14, 1e-11},
                                 .max_levels = MAX_LEVELS};

/* The input is the transpose of the grid's matrix, so it never was a Mat. */
static PetscErrorCode Begin(TestGrid grid, World *w)
{
  Halo *halo = NULL;

  PetscFunctionBeginUser;
  *w = (World){.team = NULL};
  PetscCall(TestDiffusion(grid, &w->A));
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &w->team));
  PetscCall(ArenaCreate(w->team, &w->arena));
  PetscCall(DistributionChoose(w->team, w->A, &(SplitOptions){.cpu_share = -1}, &w->distribution));
  PetscCall(DeviceMatUpdate(w->distribution, w->A, &w->device_mat));
  PetscCall(CsrTranspose(w->arena, &w->device_mat->matrix, &w->inputs.a));
  PetscCall(CsrUseHalo(w->arena, &halo, &w->inputs.a));
  PetscFunctionReturn(0);
}

static PetscErrorCode End(World *w)
{
  PetscFunctionBeginUser;
  PetscCall(HierarchyReset(&w->h));
  PetscCall(ArenaClose(&w->arena));
  PetscCall(DeviceMatRelease(&w->device_mat));
  PetscCall(DistributionHold(NULL, &w->distribution));
  PetscCall(TeamRelease(&w->team));
  PetscCall(MatDestroy(&w->A));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(World *w)
{
  AmgOptions options = usual;

  PetscFunctionBeginUser;
  options.smoother = options.coarse_smoother = SmootherTypeNamed("jacobi");
  PetscCall(HierarchySetUp(&w->h, &w->inputs, &options, false));
  PetscCheck(w->h.ready && w->h.finest.transfer, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "There is no second level");
  PetscFunctionReturn(0);
}

static PetscErrorCode StopAtTenDigits(Krylov *k)
{
  if (k->r_dot_r <= 1e-20 * *(double *)k->context || k->iterations == 100) k->status = KRYLOV_STOPPED;
  return 0;
}

static PetscErrorCode ExpectSolved(World *w, bool by_cg, int max_iterations)
{
  SellMatrix matrix = {.halo = NULL};
  ScaledOp cycle = ScaledCycle(&w->h, LinOpFromCycle(&w->h, false), FP64, false);
  Workspace space;
  const DVec *v[6];
  double first, last;

  PetscFunctionBeginUser;
  SellStore(w->arena, w->arena, &w->inputs.a, NULL, FP64, &matrix);
  const LinOp a = LinOpFromSell(&matrix), m = LinOpFromScaled(&cycle);
  PetscCall(WorkspaceCreate(w->arena, w->inputs.a.rows, FP64, &a, &m, 3 + GMRESVectors(100), &space));
  for (int k = 0; k < 6; k++) PetscCall(WorkspaceGet(&space, k, &v[k]));
  const DVec *b = v[0], *x = v[1], *r = v[2];
  PetscCall(VectorRandomize(b, 0, NULL));
  PetscCall(VectorCopy(r, b));
  PetscCall(VectorSet(x, 0));
  PetscCall(VectorNorm(b, &first));
  double square = first * first;
  CG cg = {.k = {&a, &m, x, r, StopAtTenDigits, &square, .r_dot_r = square}, .z = v[3], .p = v[4], .w = v[5]};
  PetscCall(by_cg ? CGSolve(&cg) : GMRESSolve(&cg.k, 100, false, &space, 3));
  PetscCall(SpMV(r, &matrix, (Term){x, -1}, (Term){b, 1}));
  PetscCall(VectorNorm(r, &last));
  EXPECT(last <= 2e-10 * first && cg.k.iterations <= max_iterations, "a residual of %g after %d iterations",
         last / first, cg.k.iterations);
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesWithAMatrixMadeOnTheParts(void)
{
  World w;

  PetscFunctionBeginUser;
  for (int windy = 0; windy < 2; windy++) {
    PetscCall(Begin((TestGrid){.points = {30, 29}, .wind = 3 * windy}, &w));
    PetscCall(SetUp(&w));
    PetscCall(ExpectSolved(&w, !windy, windy ? 30 : 20));
    PetscCall(End(&w));
  }
  PetscFunctionReturn(0);
}

/* The classical coarsener on the first level alone. */
static PetscErrorCode Select(Coarsener *coarsener, LevelSetup *fine, CoarseningOutcome *outcome)
{
  *outcome = STALLED;
  return fine->depth ? 0 : classical_coarsener.select(coarsener, fine, outcome);
}

/* R is P' with a random weight between 0.9 and 1.1 on each column. */
static PetscErrorCode Transfers(Coarsener *coarsener, LevelSetup *fine, CsrMatrix *p, CsrMatrix *r, LevelSetup *coarse)
{
  const DVec weight = LevelVector(fine, false);

  PetscFunctionBeginUser;
  PetscCall(classical_coarsener.transfers(coarsener, fine, p, r, coarse));
  PetscCall(VectorRandomize(&weight, 0, NULL));
  PetscCall(VectorAXPBY(&weight, (Term){&weight, 0.1}, NO_TERM));
  PetscCall(VectorShift(&weight, 1));
  CsrMatrix weighted = *p;
  CsrCreateValues(fine->arena, &weighted);
  FOR_PARTS (fine->arena->team, q)
    RUN(fine->arena->team, q, ScaleEntries, p->part[q].rows, .a = p->part[q], .left = weight.at[q],
        .value = weighted.part[q].values);
  PetscCall(CsrTranspose(fine->arena, &weighted, r));
  PetscFunctionReturn(0);
}

static const CoarsenerType petrov_galerkin = {.name = "test", .select = Select, .transfers = Transfers, .degree = 2};

static PetscErrorCode Prescribe(void *context, Coarsener *coarsener)
{
  (void)context;
  coarsener->type = &petrov_galerkin;
  return 0;
}

static PetscErrorCode ALevelHasItsOwnMethodAndRestriction(void)
{
  DotProducts dots[3];
  World w;

  PetscFunctionBeginUser;
  PetscCall(Begin((TestGrid){.points = {40, 39}}, &w));
  w.inputs.prescribe = Prescribe;
  w.h.has_transpose = true;
  PetscCall(SetUp(&w));
  const Level *finest = &w.h.finest, *second = Coarser(finest);
  REQUIRE(second->transfer, "there is no third level");
  EXPECT(finest->transfer->coarsener.type == &petrov_galerkin && finest->smoother[POST].degree == 2 &&
             second->transfer->coarsener.type == &classical_coarsener && second->smoother[POST].degree == 1,
         "the levels have the wrong methods");
  PetscCall(ExpectSolved(&w, false, 25));

  const DVec u = VectorCreate(w.arena, finest->layout, finest->width, FP64),
             v = VectorCreate(w.arena, finest->layout, finest->width, FP64);
  PetscCall(VectorRandomize(&u, 1, NULL));
  PetscCall(VectorRandomize(&v, 2, NULL));
  for (int k = 0; k < 3; k++) { /* v.Mu, u.M'v and u.Mv */
    const LinOp m = LinOpFromCycle(&w.h, k == 1);
    dots[k] = (DotProducts){.u = k ? &u : &v};
    PetscCall(LinOpApply(&m, k ? &v : &u, &w.h.out[FP64], &dots[k]));
  }
  const double due = dots[0].y_dot_u;
  EXPECT(fabs(dots[1].y_dot_u - due) < 1e-10 * fabs(due), "the transpose gives %.15g, not %.15g", dots[1].y_dot_u, due);
  EXPECT(fabs(dots[2].y_dot_u - due) > 1e-5 * fabs(due), "the cycle is symmetric, so its R is P'");
  PetscCall(End(&w));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SolvesWithAMatrixMadeOnTheParts), CASE(ALevelHasItsOwnMethodAndRestriction))
