/* Diffusion by tensor-product Lagrange elements, continuous or not. The matrix is K x M x M + M x K x M + M x M x K,
   for the stiffness K and the mass M of each axis. */
#include "matrices.h"
#include <petscdt.h>

enum { MAX_ORDER = 4, MAX_POINTS = 256 };

typedef struct {
  PetscInt points;
  double stiffness[MAX_POINTS][MAX_POINTS], mass[MAX_POINTS][MAX_POINTS], position[MAX_POINTS];
} Axis;

/* Lagrange's polynomial a on the nodes, and its slope. */
static void Shape(int order, const double node[], int a, double x, double *value, double *slope)
{
  *value = 1;
  *slope = 0;
  for (int b = 0; b <= order; b++) {
    if (b == a) continue;
    *slope = (*slope * (x - node[b]) + *value) / (node[a] - node[b]);
    *value *= (x - node[b]) / (node[a] - node[b]);
  }
}

/* The cells of the layer grow geometrically, up to the length 1 of the others. */
static double CellLength(const TestBricks *b, int axis, PetscInt cell)
{
  const double layer = (double)(b->layer_cells ? b->layer_cells : b->cells);
  return axis == 1 && b->aspect > 0 && (double)cell < layer ? pow(b->aspect, (double)cell / layer - 1) : 1;
}

/* The symmetric interior penalty, at the face that ends a cell. */
static void AddFace(const TestBricks *b, const double node[], PetscInt cell, const double h[2], Axis *axis)
{
  const int n = b->order + 1;
  const double penalty = 2.0 * n * n / fmin(h[0], h[1]);
  double jump[2 * (MAX_ORDER + 1)], flux[2 * (MAX_ORDER + 1)];
  for (int a = 0; a < 2 * n; a++) {
    Shape(b->order, node, a % n, a < n ? 1 : -1, &jump[a], &flux[a]);
    jump[a] *= a < n ? 1 : -1;
    flux[a] /= h[a / n];
  }
  for (int a = 0; a < 2 * n; a++)
    for (int c = 0; c < 2 * n; c++)
      axis->stiffness[cell * n + a][cell * n + c] +=
          penalty * jump[a] * jump[c] - jump[a] * flux[c] - flux[a] * jump[c];
}

/* The first axis is held at its start, by a spring. */
static PetscErrorCode AssembleAxis(const TestBricks *b, int d, Axis *axis)
{
  const int n = b->order + 1, step = b->is_discontinuous ? n : n - 1;
  double node[MAX_ORDER + 1], x[MAX_ORDER + 1], weight[MAX_ORDER + 1], start = 0;

  PetscFunctionBeginUser;
  axis->points = d < b->dimension ? b->cells * step + n - step : 1;
  PetscCheck(b->order <= MAX_ORDER && axis->points <= MAX_POINTS, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "Too many points");
  axis->mass[0][0] = d >= b->dimension;
  axis->stiffness[0][0] = d == 0;
  PetscCall(PetscDTGaussLobattoLegendreQuadrature(n, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, node, weight));
  PetscCall(PetscDTGaussQuadrature(n, -1, 1, x, weight));
  for (PetscInt cell = 0; cell < b->cells && d < b->dimension; cell++) {
    const double h[2] = {CellLength(b, d, cell), CellLength(b, d, cell + 1)};
    for (int k = 0; k < n * n * n; k++) {
      const int a = k % n, c = k / n % n, q = k / n / n;
      double value[2], slope[2];
      Shape(b->order, node, a, x[q], &value[0], &slope[0]);
      Shape(b->order, node, c, x[q], &value[1], &slope[1]);
      axis->stiffness[cell * step + a][cell * step + c] += weight[q] * slope[0] * slope[1] * 2 / h[0];
      axis->mass[cell * step + a][cell * step + c] += weight[q] * value[0] * value[1] * h[0] / 2;
      axis->position[cell * step + a] = start + h[0] * (node[a] + 1) / 2;
    }
    if (b->is_discontinuous && cell + 1 < b->cells) AddFace(b, node, cell, h, axis);
    start += h[0];
  }
  PetscFunctionReturn(0);
}

/* A discontinuous element's unknowns lie together. */
static PetscInt RowOf(const TestBricks *b, const Axis axis[3], const PetscInt at[3])
{
  const PetscInt n = b->is_discontinuous ? b->order + 1 : 1;
  PetscInt cell = 0, within = 0, block = 1;
  for (int d = b->dimension - 1; d >= 0; d--) {
    cell = cell * (axis[d].points / n) + at[d] / n;
    within = within * n + at[d] % n;
    block *= n;
  }
  return cell * block + within;
}

static PetscErrorCode SetRow(const TestBricks *b, const Axis axis[3], const PetscInt at[3], Mat A)
{
  const PetscInt reach = 2 * b->order + 1;
  PetscInt to[3];

  PetscFunctionBeginUser;
  for (to[2] = PetscMax(0, at[2] - reach); to[2] <= at[2] + reach && to[2] < axis[2].points; to[2]++)
    for (to[1] = PetscMax(0, at[1] - reach); to[1] <= at[1] + reach && to[1] < axis[1].points; to[1]++)
      for (to[0] = PetscMax(0, at[0] - reach); to[0] <= at[0] + reach && to[0] < axis[0].points; to[0]++) {
        double value = 0, mass = 1;
        for (int d = 0; d < 3; d++) {
          value = value * axis[d].mass[at[d]][to[d]] + mass * axis[d].stiffness[at[d]][to[d]];
          mass *= axis[d].mass[at[d]][to[d]];
        }
        if (value != 0) PetscCall(MatSetValue(A, RowOf(b, axis, at), RowOf(b, axis, to), value, INSERT_VALUES));
      }
  PetscFunctionReturn(0);
}

PetscErrorCode TestBrickDiffusion(TestBricks b, Mat *A, PetscReal *position[])
{
  const PetscInt block = b.is_discontinuous ? PetscPowInt(b.order + 1, b.dimension) : 1;
  PetscInt rows = PETSC_DECIDE, first, end;
  Axis *axis;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(3, &axis));
  for (int d = 0; d < 3; d++) PetscCall(AssembleAxis(&b, d, &axis[d]));
  PetscInt size = axis[0].points * axis[1].points * axis[2].points;
  PetscCall(PetscSplitOwnershipBlock(PETSC_COMM_WORLD, block, &rows, &size));
  PetscCall(TestEmptyMatrix(rows, size, b.is_discontinuous ? 7 * block : PetscPowInt(2 * b.order + 1, b.dimension), A));
  PetscCall(MatSetBlockSize(*A, block));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  if (position) PetscCall(PetscMalloc1((size_t)rows * b.dimension, position));
  for (PetscInt point = 0; point < size; point++) {
    const PetscInt at[3] = {point % axis[0].points, point / axis[0].points % axis[1].points,
                            point / axis[0].points / axis[1].points};
    const PetscInt row = RowOf(&b, axis, at);
    if (row < first || row >= end) continue;
    PetscCall(SetRow(&b, axis, at, *A));
    for (int d = 0; d < b.dimension && position; d++)
      (*position)[(row - first) * b.dimension + d] = axis[d].position[at[d]];
  }
  PetscCall(TestAssemble(*A));
  PetscCall(PetscFree(axis));
  PetscFunctionReturn(0);
}
