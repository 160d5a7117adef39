#include "matrices.h"
#include <stdint.h>

/* The finaliser of SplitMix64. */
static uint64_t Mix(uint64_t key)
{
  key += 0x9e3779b97f4a7c15ULL;
  key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9ULL;
  key = (key ^ key >> 27) * 0x94d049bb133111ebULL;
  return key ^ key >> 31;
}

double TestNoise(unsigned seed, PetscInt i, PetscInt j)
{
  return (double)(Mix(Mix(Mix(seed) + (uint64_t)i) + (uint64_t)j) >> 11) * 0x1p-53;
}

PetscErrorCode TestFillWithNoise(unsigned seed, Vec v)
{
  PetscInt first, end;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(v, &first, &end));
  PetscCall(VecGetArrayWrite(v, &values));
  for (PetscInt row = first; row < end; row++) values[row - first] = TestNoise(seed, row, -1);
  PetscCall(VecRestoreArrayWrite(v, &values));
  PetscFunctionReturn(0);
}

PetscErrorCode TestEmptyMatrix(PetscInt rows, PetscInt all_rows, PetscInt row_length, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, rows, rows, all_rows, all_rows, row_length, NULL, row_length, NULL, A));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscFunctionReturn(0);
}

PetscErrorCode TestAssemble(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

PetscErrorCode TestSetEntry(Mat A, PetscInt row, PetscInt column, PetscScalar value)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  if (first <= row && row < end) PetscCall(MatSetValue(A, row, column, value, INSERT_VALUES));
  PetscCall(TestAssemble(A));
  PetscFunctionReturn(0);
}

PetscErrorCode TestPenalize(Mat A, PetscInt rows, PetscScalar penalty)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt row = first; row < PetscMin(end, rows); row++)
    PetscCall(MatSetValue(A, row, row, penalty, INSERT_VALUES));
  PetscCall(TestAssemble(A));
  PetscFunctionReturn(0);
}

PetscErrorCode TestGiveModes(Mat A, Vec coordinates)
{
  MatNullSpace modes;

  PetscFunctionBeginUser;
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &modes));
  PetscCall(MatSetNearNullSpace(A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscFunctionReturn(0);
}

PetscErrorCode TestShuffle(Mat *A, Vec v)
{
  PetscInt *order, first, end, block;
  Mat shuffled;
  IS permutation;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  PetscCall(MatGetBlockSize(*A, &block));
  const PetscInt nodes = (end - first) / block;
  PetscCall(PetscCalloc1(nodes, &order));
  for (PetscInt i = 0; i < nodes; i++) {
    const PetscInt j = (PetscInt)(TestNoise(3, i, 0) * (i + 1));
    order[i] = order[j], order[j] = first / block + i;
  }
  PetscCall(ISCreateBlock(PETSC_COMM_WORLD, block, nodes, order, PETSC_OWN_POINTER, &permutation));
  PetscCall(MatCreateSubMatrix(*A, permutation, permutation, MAT_INITIAL_MATRIX, &shuffled));
  if (v) PetscCall(VecPermute(v, permutation, PETSC_FALSE));
  PetscCall(ISDestroy(&permutation));
  PetscCall(MatDestroy(A));
  *A = shuffled;
  PetscFunctionReturn(0);
}

PetscErrorCode TestAddLongRow(Mat A, PetscInt length)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt row = PetscMax(first, 1); row < PetscMin(end, length + 1); row++)
    PetscCall(MatSetValues(A, 2, (PetscInt[]){0, row}, 2, (PetscInt[]){0, row}, (double[]){1, -1, -1, 1}, ADD_VALUES));
  PetscCall(TestAssemble(A));
  PetscFunctionReturn(0);
}

PetscErrorCode TestDropSigns(Mat A)
{
  Vec diagonal;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &diagonal, NULL));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(MatScale(A, -1));
  PetscCall(MatDiagonalSet(A, diagonal, INSERT_VALUES));
  PetscCall(VecDestroy(&diagonal));
  PetscFunctionReturn(0);
}

PetscErrorCode TestRandomUnits(Mat A, unsigned seed, double decades, Vec *units)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, units, NULL));
  PetscCall(TestFillWithNoise(seed, *units));
  PetscCall(VecScale(*units, decades * log(10)));
  PetscCall(VecExp(*units));
  PetscFunctionReturn(0);
}

PetscErrorCode TestCoupleTwoFields(Mat *A) { return TestAddReaction(A, (double[]){0.1, -0.1, -0.1, 0.1}); }

PetscErrorCode TestAddReaction(Mat *A, const double reaction[4])
{
  static const double identity[] = {1, 0, 0, 1};
  PetscInt first, end, size;
  Mat coupled;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  PetscCall(MatGetSize(*A, &size, NULL));
  PetscCall(TestEmptyMatrix(2 * (end - first), 2 * size, 14, &coupled));
  PetscCall(MatSetBlockSize(coupled, 2));
  for (PetscInt node = first; node < end; node++) {
    const PetscInt *column;
    const PetscScalar *value;
    PetscInt length;
    PetscCall(MatGetRow(*A, node, &length, &column, &value));
    for (PetscInt e = 0; e < length; e++) {
      double block[4];
      for (int k = 0; k < 4; k++) block[k] = value[e] * identity[k] + (column[e] == node ? reaction[k] : 0);
      PetscCall(MatSetValuesBlocked(coupled, 1, &node, 1, &column[e], block, INSERT_VALUES));
    }
    PetscCall(MatRestoreRow(*A, node, &length, &column, &value));
  }
  PetscCall(TestAssemble(coupled));
  PetscCall(MatDestroy(A));
  *A = coupled;
  PetscFunctionReturn(0);
}

/* Island 0 is the middle half of each axis. */
static bool IsOnIsland(const TestGrid *grid, PetscInt point)
{
  for (int island = 0; island <= grid->islands; island++) {
    PetscInt rest = point;
    bool is_inside = true;
    for (int axis = 0; axis < 3 && grid->points[axis]; rest /= grid->points[axis++]) {
      const double at = ((double)(rest % grid->points[axis]) + 0.5) / (double)grid->points[axis];
      const double middle = island ? 0.2 + 0.6 * TestNoise(grid->seed, -island, axis) : 0.5;
      const double radius = island ? 0.1 * TestNoise(grid->seed, -island, 3 + axis) : 0.25 / (1 + grid->islands);
      is_inside &= fabs(at - middle) < radius;
    }
    if (is_inside) return true;
  }
  return false;
}

static double Conductance(const TestGrid *grid, int axis, PetscInt row, PetscInt column)
{
  double conductance = pow(10, grid->decades * TestNoise(grid->seed, PetscMin(row, column), PetscMax(row, column)));
  if (axis == 0) conductance *= 1 + grid->anisotropy;
  if (grid->contrast > 0 && IsOnIsland(grid, row) && IsOnIsland(grid, column)) conductance *= 1 + grid->contrast;
  return conductance;
}

/* Along the axis, halfway to the next point. */
static double EddySpeed(const TestGrid *grid, int axis, PetscInt row, int step)
{
  const PetscInt at[] = {row % grid->points[0], row / grid->points[0] % PetscMax(grid->points[1], 1)};
  double x[2];
  if (grid->eddy == 0 || axis > 1) return 0;
  for (int d = 0; d < 2; d++) x[d] = (double)(2 * at[d] + 1 + (d == axis ? step : 0)) / (double)grid->points[d] - 1;
  return grid->eddy * (axis ? -x[0] : x[1]) * (1 - x[axis] * x[axis]);
}

static PetscErrorCode SetDiffusionRow(const TestGrid *grid, PetscInt row, Mat A)
{
  PetscScalar diagonal = 0;
  PetscInt stride = 1;

  PetscFunctionBeginUser;
  for (int axis = 0; axis < 3 && grid->points[axis]; stride *= grid->points[axis++]) {
    for (int step = -1; step <= 1; step += 2) {
      const PetscInt there = row / stride % grid->points[axis] + step, column = row + step * stride;
      const bool inside = 0 <= there && there < grid->points[axis];
      const double conductance = Conductance(grid, axis, row, column) + (axis == 0 && step < 0 ? grid->wind : 0) -
                                 step * EddySpeed(grid, axis, row, step);

      if (inside) PetscCall(MatSetValue(A, row, column, -conductance, INSERT_VALUES));
      if (inside || !grid->neumann) diagonal += conductance;
    }
  }
  PetscCall(MatSetValue(A, row, row, diagonal, INSERT_VALUES));
  PetscFunctionReturn(0);
}

PetscErrorCode TestDiffusion(TestGrid grid, Mat *A)
{
  PetscInt all_rows = 1, rows = PETSC_DECIDE, first, end;
  PetscMPIInt rank, size;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  for (int axis = 0; axis < 3 && grid.points[axis]; axis++) all_rows *= grid.points[axis];
  if (grid.idle_rank && size > 1) rows = rank ? all_rows * rank / (size - 1) - all_rows * (rank - 1) / (size - 1) : 0;
  PetscCall(TestEmptyMatrix(rows, all_rows, 7, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; row++) PetscCall(SetDiffusionRow(&grid, row, *A));
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

PetscErrorCode TestRandomMatrix(unsigned seed, Mat *A)
{
  const PetscInt size = (PetscInt)pow(1500, sqrt(TestNoise(seed, -1, 0))), links = 1 + (PetscInt)(seed % 3);
  const double positive = seed % 2 ? 0.3 : 0, decades = 3 * TestNoise(seed, -1, 1);
  PetscInt first = 0, end = 0;
  PetscMPIInt rank, ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  for (int r = 0; r <= rank; r++) {
    const double share = r == ranks - 1 ? 1 : PetscClipInterval(1.5 * TestNoise(seed, -2, r) - 0.3, 0, 1);

    first = end;
    end += (PetscInt)(share * (size - end));
  }
  PetscCall(TestEmptyMatrix(end - first, size, 16, A));
  for (PetscInt row = first; row < end; row++) {
    const double kind = TestNoise(seed, row, -2);
    const PetscInt count = kind < 0.1 ? 0 : kind > 0.997 ? size / 3 : links;

    PetscCall(MatSetValue(*A, row, row, 1e-2, ADD_VALUES));
    for (PetscInt k = 0; k < count; k++) {
      const PetscInt ends[2] = {row, (PetscInt)(size * TestNoise(seed, row, 3 * k))};
      const double weight = pow(10, decades * TestNoise(seed, row, 3 * k + 1));
      const double off = TestNoise(seed, row, 3 * k + 2) < positive ? weight : -weight;

      if (ends[1] != row)
        PetscCall(MatSetValues(*A, 2, ends, 2, ends, (double[]){weight, off, off, weight}, ADD_VALUES));
    }
  }
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}
