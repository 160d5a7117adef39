/* Linear elasticity on a bar of multilinear elements. */
#include "matrices.h"

enum { MAX_CORNERS = 8, MAX_ELEMENT = 3 * MAX_CORNERS };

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

static double Length(const TestBar *bar, int axis)
{
  return axis == bar->dimension - 1 ? 1 + bar->stretch : axis ? 1 : 1 / (1 + bar->flatness);
}

/* The same over an element, but for its volume. */
static double ElementIntegral(const TestBar *bar, int a, int i, int b, int j)
{
  return ShapeIntegral(bar->dimension, a, i, b, j) / (Length(bar, i) * Length(bar, j));
}

static void ElementStiffness(const TestBar *bar, PetscScalar stiffness[])
{
  const double lambda = bar->poisson > 0 ? 2 * bar->poisson / (1 - 2 * bar->poisson) : 1.5, mu = 1;
  const int n = (int)bar->dimension, size = n << n;

  for (int row = 0; row < size; row++) {
    for (int column = 0; column < size; column++) {
      const int a = row / n, i = row % n, b = column / n, j = column % n;
      double sum = lambda * ElementIntegral(bar, a, i, b, j) + mu * ElementIntegral(bar, a, j, b, i);

      for (int d = 0; d < n && i == j; d++) sum += mu * ElementIntegral(bar, a, d, b, d);
      stiffness[row * size + column] = sum;
    }
  }
}

/* The bar is `width` nodes across and four times as long, along the last axis. Each node owns the element that ends at
   it. The clamped nodes come before node 0, so their numbers are negative and PETSc leaves them out. */
PetscErrorCode TestSolid(TestBar bar, Mat *A, Vec *coordinates)
{
  const PetscInt dimension = bar.dimension, across[2] = {bar.layers ? bar.layers : bar.width, bar.width};
  const PetscInt stride[3] = {1, across[0], across[0] * across[1]};
  PetscInt all_nodes = (bar.length ? bar.length : 4 * bar.width) * stride[dimension - 1], nodes = PETSC_DECIDE, first,
           end;
  PetscScalar stiffness[MAX_ELEMENT * MAX_ELEMENT] = {0}, scaled[MAX_ELEMENT * MAX_ELEMENT], *position;

  PetscFunctionBeginUser;
  PetscCheck(dimension == 2 || dimension == 3, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE, "A bar is 2D or 3D");
  ElementStiffness(&bar, stiffness);
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &nodes, &all_nodes));
  PetscCall(TestEmptyMatrix(dimension * nodes, dimension * all_nodes, 81, A));
  PetscCall(MatSetBlockSize(*A, dimension));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  PetscCall(MatCreateVecs(*A, coordinates, NULL));
  PetscCall(VecGetArrayWrite(*coordinates, &position));
  for (PetscInt node = first / dimension; node < end / dimension; node++) {
    PetscInt corners[MAX_CORNERS], lump = 0;
    bool has_element = true, is_in_lump = true;

    for (int d = 0; d < dimension; d++) {
      const PetscInt at = d == dimension - 1 ? node / stride[d] + 1 : node / stride[d] % across[d];

      position[dimension * node + d - first] = (double)at * Length(&bar, d);
      lump = 100 * lump + at / 3;
      is_in_lump &= at % 3 > 0;
      has_element &= at > (bar.is_free && d == dimension - 1 ? 1 : 0);
    }
    for (int k = 0; k < 4 && node % across[0] == 0; k++)
      PetscCall(MatSetValue(*A, dimension * node + k / 2, dimension * node + k % 2, bar.slip, ADD_VALUES));
    if (!has_element) continue;
    const double modulus = is_in_lump && TestNoise(3, lump, 0) < 0.5 ? 1 + bar.contrast : 1;
    for (int k = 0; k < MAX_ELEMENT * MAX_ELEMENT; k++) scaled[k] = modulus * stiffness[k];
    for (int a = 0; a < 1 << dimension; a++) {
      corners[a] = node;
      for (int d = 0; d < dimension; d++) corners[a] -= a >> d & 1 ? 0 : stride[d];
    }
    PetscCall(MatSetValuesBlocked(*A, 1 << dimension, corners, 1 << dimension, corners, scaled, ADD_VALUES));
  }
  PetscCall(VecRestoreArrayWrite(*coordinates, &position));
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

PetscErrorCode TestElasticity(PetscInt dimension, PetscInt width, Mat *A, Vec *coordinates)
{
  return TestSolid((TestBar){.dimension = dimension, .width = width}, A, coordinates);
}

static PetscInt HiddenRow(const PetscInt range[], PetscInt block, bool by_function, PetscInt row)
{
  while (row >= range[1]) range++;
  return by_function ? range[0] + row % block * ((range[1] - range[0]) / block) + (row - range[0]) / block : row;
}

PetscErrorCode TestHideBlocks(Mat *A, bool by_function)
{
  PetscInt first, end, size, block, length;
  const PetscInt *range, *column;
  const PetscScalar *value;
  Mat hidden;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  PetscCall(MatGetOwnershipRanges(*A, &range));
  PetscCall(MatGetSize(*A, &size, NULL));
  PetscCall(MatGetBlockSize(*A, &block));
  PetscCall(TestEmptyMatrix(end - first, size, 81, &hidden));
  for (PetscInt i = first; i < end; i++) {
    PetscCall(MatGetRow(*A, i, &length, &column, &value));
    for (PetscInt e = 0; e < length; e++)
      PetscCall(MatSetValue(hidden, HiddenRow(range, block, by_function, i),
                            HiddenRow(range, block, by_function, column[e]), value[e], INSERT_VALUES));
    PetscCall(MatRestoreRow(*A, i, &length, &column, &value));
  }
  PetscCall(TestAssemble(hidden));
  PetscCall(MatDestroy(A));
  *A = hidden;
  PetscFunctionReturn(0);
}
