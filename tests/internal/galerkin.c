/* A real set-up's interpolation and coarse matrix, against the mathematics as PETSc computes it.
   ranks: 1 3 */
#include "pc/mg/yokemg.h"
#include "solves.h"

/* The stored P is scaled on both sides. Column j is its product with a unit vector. */
static PetscErrorCode AppendColumn(const Hierarchy *h, const RowDistribution *distribution, PetscInt j, Vec column,
                                   Mat P)
{
  const Level *fine = &h->finest, *coarse = Coarser(fine);
  const Team *team = fine->layout->team;
  const DVec *unit_vector = coarse->vectors[FP64].work, *x = fine->vectors[FP64].work;
  const PetscScalar *entry;
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(VectorSet(unit_vector, 0));
  FOR_PARTS (team, p) {
    const int64_t at = j - coarse->layout->first[p];
    if (at < 0 || at >= coarse->layout->count[p]) continue;
    const double scale = h->coarse_solver.scale[j - coarse->layout->first[0]], unit = scale != 0 ? 1 / fabs(scale) : 0;
    Upload(team, p, (double *)unit_vector->at[p] + at, &unit, sizeof unit);
  }
  PetscCall(SpMV(x, fine->transfer->interpolation, (Term){unit_vector, 1}, NO_TERM));
  PetscCall(VectorScaleOut(x, &h->scale_out, true, (Term){x, 1}, NULL));
  PetscCall(ExportVec(distribution, x->data, column));
  PetscCall(VecGetOwnershipRange(column, &first, &end));
  PetscCall(VecGetArrayRead(column, &entry));
  for (PetscInt i = first; i < end; i++)
    if (entry[i - first] != 0) PetscCall(MatSetValue(P, i, j, entry[i - first], INSERT_VALUES));
  PetscCall(VecRestoreArrayRead(column, &entry));
  PetscFunctionReturn(0);
}

/* Sets two levels up. The coarse matrix is the one that the last level's KSP gets. */
static PetscErrorCode SetUpTwoLevels(Mat A, const char options[], Mat *P, Mat *coarse)
{
  RowDistribution *distribution;
  const Hierarchy *h;
  PetscInt rows, columns, all_columns;
  KSP ksp, last;
  Vec column;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(
      TestSolver(A, A, &ksp,
                 "-pc_type yokemg -pc_yokemg_precision double -pc_yokemg_max_levels 2 -pc_yokemg_coarse_eq_limit 1 "
                 "-pc_yokemg_coarse_pc_type jacobi %s",
                 options));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCYokeMGGetHierarchy(pc, &h));
  PetscCall(PCYokeMGGetDistribution(pc, &distribution));
  PetscCheck(h && h->finest.transfer, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "There is no second level");
  PetscCall(PCYokeMGGetCoarseSolve(pc, &last));
  PetscCall(KSPGetOperators(last, coarse, NULL));
  PetscCall(PetscObjectReference((PetscObject)*coarse));
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(MatGetLocalSize(*coarse, &columns, NULL));
  PetscCall(MatGetSize(*coarse, &all_columns, NULL));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, rows, columns, PETSC_DETERMINE, all_columns, columns, NULL,
                         all_columns - columns, NULL, P));
  PetscCall(MatCreateVecs(A, &column, NULL));
  for (PetscInt j = 0; j < all_columns; j++) PetscCall(AppendColumn(h, distribution, j, column, *P));
  PetscCall(TestAssemble(*P));
  PetscCall(VecDestroy(&column));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* By a product with noise. */
static PetscErrorCode ExpectGalerkinProduct(Mat A, Mat P, Mat coarse, const char name[])
{
  PetscReal distance;
  Vec x, y, due;
  Mat product;

  PetscFunctionBeginUser;
  PetscCall(MatPtAP(A, P, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &product));
  PetscCall(MatCreateVecs(coarse, &x, &y));
  PetscCall(VecDuplicate(y, &due));
  PetscCall(TestFillWithNoise(0, x));
  PetscCall(MatMult(coarse, x, y));
  PetscCall(MatMult(product, x, due));
  PetscCall(TestDistance(y, due, &distance));
  EXPECT(distance < 1e-11, "%s: the coarse matrix is %.1e from P'AP", name, distance);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&due));
  PetscCall(MatDestroy(&product));
  PetscFunctionReturn(0);
}

/* By least squares. */
static PetscErrorCode ExpectInRange(Mat P, Vec mode, double tolerance, const char name[])
{
  PetscReal distance;
  Vec coarse, nearest;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(P, &coarse, &nearest));
  PetscCall(TestSolver(P, P, &ksp, "-ksp_type lsqr -pc_type none -ksp_rtol 1e-13 -ksp_max_it 5000"));
  PetscCall(KSPSolve(ksp, mode, coarse));
  PetscCall(MatMult(P, coarse, nearest));
  PetscCall(TestDistance(nearest, mode, &distance));
  EXPECT(distance < tolerance, "%s: a mode is %.1e from the range of P", name, distance);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&coarse));
  PetscCall(VecDestroy(&nearest));
  PetscFunctionReturn(0);
}

/* With a tolerance, A must be singular, and P must reproduce its near-null space or else the constant. Destroys A. */
static PetscErrorCode Check(Mat A, const char name[], const char options[], double tolerance)
{
  PetscInt count = 0, rows, columns;
  MatNullSpace space;
  const Vec *modes;
  Mat P, coarse;
  Vec ones;

  PetscFunctionBeginUser;
  PetscCall(SetUpTwoLevels(A, options, &P, &coarse));
  PetscCall(MatGetSize(P, &rows, &columns));
  EXPECT(3 * columns <= 2 * rows, "%s: %d rows become %d", name, (int)rows, (int)columns);
  PetscCall(ExpectGalerkinProduct(A, P, coarse, name));
  PetscCall(MatGetNearNullSpace(A, &space));
  if (space) PetscCall(MatNullSpaceGetVecs(space, NULL, &count, &modes));
  for (PetscInt m = 0; m < count && tolerance > 0; m++) PetscCall(ExpectInRange(P, modes[m], tolerance, name));
  PetscCall(MatCreateVecs(A, &ones, NULL));
  PetscCall(VecSet(ones, 1));
  if (tolerance > 0) PetscCall(ExpectInRange(P, ones, tolerance, name));
  PetscCall(VecDestroy(&ones));
  PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&coarse));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode ReproducesConstants(void)
{
  static const char *const options[] = {"-pc_yokemg_aggressive_levels 0", "-pc_yokemg_aggressive_levels 1",
                                        "-pc_yokemg_coarsening aggregation"};
  static const TestGrid grids[] = {{.points = {9, 8, 7}, .decades = 1, .neumann = true},
                                   {.points = {9, 8, 7}, .anisotropy = 1000, .neumann = true},
                                   {.points = {22, 21}, .wind = 3, .neumann = true}};
  Mat A;

  PetscFunctionBeginUser;
  for (int k = 0; k < 9; k++) {
    PetscCall(TestDiffusion(grids[k / 3], &A));
    PetscCall(Check(A, options[k % 3], options[k % 3], 1e-9));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ReproducesRigidBodyModes(void)
{
  Vec coordinates;
  Mat A;

  PetscFunctionBeginUser;
  for (PetscInt dimension = 2; dimension <= 3; dimension++) {
    PetscCall(TestSolid((TestBar){.dimension = dimension, .width = dimension == 2 ? 8 : 4, .is_free = true}, &A,
                        &coordinates));
    PetscCall(TestGiveModes(A, coordinates));
    PetscCall(VecDestroy(&coordinates));
    PetscCall(Check(A, "a free bar", "", 1e-9));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode MultipliesExactlyBesideALongRow(void)
{
  static const char *const options[] = {"", "-pc_yokemg_coarsening aggregation", "-pc_yokemg_hierarchy gamg"};
  Mat A;

  PetscFunctionBeginUser;
  for (int k = 0; k < 3; k++) {
    PetscCall(TestDiffusion((TestGrid){.points = {32, 32}}, &A));
    PetscCall(TestAddLongRow(A, 700));
    PetscCall(Check(A, options[k], options[k], 0));
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(ReproducesConstants), CASE(ReproducesRigidBodyModes), CASE(MultipliesExactlyBesideALongRow))
