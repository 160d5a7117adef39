#include "matrices.h"
#include <stdint.h>

enum { MAX_CORNERS = 8, MAX_ELEMENT = 3 * MAX_CORNERS };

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

static PetscErrorCode SetDiffusionRow(const TestGrid *grid, PetscInt row, Mat A)
{
  PetscScalar diagonal = 0;
  PetscInt stride = 1;

  PetscFunctionBeginUser;
  for (int axis = 0; axis < 3 && grid->points[axis]; stride *= grid->points[axis++]) {
    for (int step = -1; step <= 1; step += 2) {
      const PetscInt there = row / stride % grid->points[axis] + step, column = row + step * stride;
      const bool inside = 0 <= there && there < grid->points[axis];
      const double noise = TestNoise(grid->seed, PetscMin(row, column), PetscMax(row, column));
      const double conductance = pow(10, grid->decades * noise) + (axis == 0 && step < 0 ? grid->wind : 0);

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

/* The integral over the unit cube of (shape a's derivative along i) (shape b's derivative along j). Bit d of a corner's
   number is its coordinate d. */
static double ShapeIntegral(PetscInt dimension, int a, int i, int b, int j)
{
  double product = 1;

  for (int d = 0; d < dimension; d++) {
    const int slope_a = a >> d & 1 ? 1 : -1, slope_b = b >> d & 1 ? 1 : -1;

    if (d == i && d == j) product *= slope_a * slope_b;
    else if (d == i) product *= slope_a / 2.0;
    else if (d == j) product *= slope_b / 2.0;
    else product *= slope_a == slope_b ? 1 / 3.0 : 1 / 6.0;
  }
  return product;
}

/* Poisson's ratio is 0.3. */
static void ElementStiffness(PetscInt dimension, PetscScalar stiffness[])
{
  const double lambda = 1.5, mu = 1;
  const int n = (int)dimension, size = n << n;

  for (int row = 0; row < size; row++) {
    for (int column = 0; column < size; column++) {
      const int a = row / n, i = row % n, b = column / n, j = column % n;
      double sum = lambda * ShapeIntegral(n, a, i, b, j) + mu * ShapeIntegral(n, a, j, b, i);

      for (int d = 0; d < n && i == j; d++) sum += mu * ShapeIntegral(n, a, d, b, d);
      stiffness[row * size + column] = sum;
    }
  }
}

/* The bar is `width` nodes across and four times as long, along the last axis. Each node owns the element that ends at
   it. The clamped nodes come before node 0, so their numbers are negative and PETSc leaves them out. */
PetscErrorCode TestElasticity(PetscInt dimension, PetscInt width, Mat *A, Vec *coordinates)
{
  const PetscInt stride[3] = {1, width, width * width};
  PetscInt all_nodes = 4 * width * (dimension == 2 ? width : width * width), nodes = PETSC_DECIDE, first, end;
  PetscScalar stiffness[MAX_ELEMENT * MAX_ELEMENT], *position;

  PetscFunctionBeginUser;
  PetscCheck(dimension == 2 || dimension == 3, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE, "A bar is 2D or 3D");
  ElementStiffness(dimension, stiffness);
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &nodes, &all_nodes));
  PetscCall(TestEmptyMatrix(dimension * nodes, dimension * all_nodes, 81, A));
  PetscCall(MatSetBlockSize(*A, dimension));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  PetscCall(MatCreateVecs(*A, coordinates, NULL));
  PetscCall(VecGetArrayWrite(*coordinates, &position));
  for (PetscInt node = first / dimension; node < end / dimension; node++) {
    PetscInt corners[MAX_CORNERS];
    bool has_element = true;

    for (int d = 0; d < dimension; d++) {
      const PetscInt at = d == dimension - 1 ? node / stride[d] + 1 : node / stride[d] % width;

      position[dimension * node + d - first] = at;
      has_element &= at > 0;
    }
    if (!has_element) continue;
    for (int a = 0; a < 1 << dimension; a++) {
      corners[a] = node;
      for (int d = 0; d < dimension; d++) corners[a] -= a >> d & 1 ? 0 : stride[d];
    }
    PetscCall(MatSetValuesBlocked(*A, 1 << dimension, corners, 1 << dimension, corners, stiffness, ADD_VALUES));
  }
  PetscCall(VecRestoreArrayWrite(*coordinates, &position));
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
