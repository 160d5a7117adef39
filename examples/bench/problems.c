#include "problems.h"
#include <stdbool.h>
#include <stdint.h>

enum { MAX_BLOCK = 3, MAX_STENCIL = 27 };

/* Every model is a stencil on a square or cubic grid of unit spacing. */
struct Model {
  const char *name;
  int dimension, block;
  int stencil; /* 7 points for a star; 9 or 27 for a box */
  bool singular;
  /* The block that ties the point `at` to the point `at + step`. */
  void (*couple)(PetscInt edge, const PetscInt at[3], const int step[3], double block[MAX_BLOCK][MAX_BLOCK]);
};

/* The finaliser of MurmurHash3, scaled to [0, 1). */
static double Noise(uint64_t key)
{
  key = (key ^ key >> 33) * 0xff51afd7ed558ccdULL;
  key = (key ^ key >> 33) * 0xc4ceb9fe1a85ec53ULL;
  return (double)((key ^ key >> 33) >> 11) * 0x1p-53;
}

static int Distance(const int step[3]) { return abs(step[0]) + abs(step[1]) + abs(step[2]); }

static void Poisson(PetscInt edge, const PetscInt at[3], const int step[3], double block[MAX_BLOCK][MAX_BLOCK])
{
  (void)edge, (void)at;
  block[0][0] = Distance(step) ? -1 : 6;
}

static void Neumann(PetscInt edge, const PetscInt at[3], const int step[3], double block[MAX_BLOCK][MAX_BLOCK])
{
  int neighbours = 0;

  for (int d = 0; d < 3; d++) neighbours += (at[d] > 0) + (at[d] < edge - 1);
  block[0][0] = Distance(step) ? -1 : neighbours;
}

/* Cubes of 6 x 6 x 6 points, each made of one of five materials. Points just outside the grid have one too. */
static double Conductivity(PetscInt x, PetscInt y, PetscInt z)
{
  static const double materials[] = {1e-2, 1e-1, 1, 1e1, 1e2};
  const uint64_t cube = (uint64_t)(x / 6) << 40 | (uint64_t)(y / 6) << 20 | (uint64_t)(z / 6);

  return materials[(int)(5 * Noise(cube))];
}

/* The harmonic mean, as for two resistors in series. */
static double Conductance(const PetscInt at[3], const int step[3])
{
  const double here = Conductivity(at[0], at[1], at[2]);
  const double there = Conductivity(at[0] + step[0], at[1] + step[1], at[2] + step[2]);

  return 2 * (here * there) / (here + there);
}

static void Jump(PetscInt edge, const PetscInt at[3], const int step[3], double block[MAX_BLOCK][MAX_BLOCK])
{
  static const int faces[6][3] = {{-1, 0, 0}, {1, 0, 0}, {0, -1, 0}, {0, 1, 0}, {0, 0, -1}, {0, 0, 1}};

  (void)edge;
  if (Distance(step)) block[0][0] = -Conductance(at, step);
  else
    for (int face = 0; face < 6; face++) block[0][0] += Conductance(at, faces[face]);
}

/* On a line, the integral of the hat function of a point times that of the point `step` further on, either or both
   differentiated. `left` and `right` say which of the two elements beside the point exist. */
static double HatIntegral(bool left, bool right, int step, bool derive_own, bool derive_other)
{
  const int elements = left + right;

  if (derive_own && derive_other) return step ? -1 : elements;
  if (!derive_own && !derive_other) return step ? 1.0 / 6 : elements / 3.0;
  if (!step) return 0.5 * (left - right);
  return derive_own ? -0.5 * step : 0.5 * step;
}

/* Bilinear elements for a diffusion that is 100 times stronger along a line at 22.5 degrees to the grid. */
static void Anisotropy(PetscInt edge, const PetscInt at[3], const int step[3], double block[MAX_BLOCK][MAX_BLOCK])
{
  const double weak = 0.01, direction[2] = {cos(PETSC_PI / 8), sin(PETSC_PI / 8)};

  (void)edge, (void)at;
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++)
      block[0][0] += (weak * (i == j) + (1 - weak) * direction[i] * direction[j]) *
                     HatIntegral(true, true, step[0], i == 0, j == 0) *
                     HatIntegral(true, true, step[1], i == 1, j == 1);
}

/* Trilinear elements for a cube with Poisson's ratio 0.3, glued to a floor one element below z = 0. */
static void Elasticity(PetscInt edge, const PetscInt at[3], const int step[3], double block[MAX_BLOCK][MAX_BLOCK])
{
  const double mu = 1, lambda = 1.5;
  double gradients[3][3];

  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      gradients[i][j] = 1;
      for (int d = 0; d < 3; d++)
        gradients[i][j] *= HatIntegral(at[d] > 0 || d == 2, at[d] < edge - 1, step[d], i == d, j == d);
    }
  const double trace = gradients[0][0] + gradients[1][1] + gradients[2][2];
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) block[i][j] = lambda * gradients[i][j] + mu * (gradients[j][i] + (i == j) * trace);
}

static const Model models[] = {
    {.name = "poisson", .dimension = 3, .block = 1, .stencil = 7, .couple = Poisson},
    {.name = "jump", .dimension = 3, .block = 1, .stencil = 7, .couple = Jump},
    {.name = "anisotropy", .dimension = 2, .block = 1, .stencil = 9, .couple = Anisotropy},
    {.name = "neumann", .dimension = 3, .block = 1, .stencil = 7, .couple = Neumann, .singular = true},
    {.name = "elasticity", .dimension = 3, .block = 3, .stencil = 27, .couple = Elasticity},
};

const Model *ModelAt(PetscInt index)
{
  return index < (PetscInt)PETSC_STATIC_ARRAY_LENGTH(models) ? &models[index] : NULL;
}

const char *ModelName(const Model *model) { return model->name; }

PetscErrorCode ModelFind(const char name[], const Model **model)
{
  char names[256] = "";

  PetscFunctionBeginUser;
  for (PetscInt k = 0; ModelAt(k); k++) {
    *model = &models[k];
    if (strcmp(name, models[k].name) == 0) PetscFunctionReturn(0);
    PetscCall(PetscStrlcat(names, " ", sizeof names));
    PetscCall(PetscStrlcat(names, models[k].name, sizeof names));
  }
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE, "No problem is called %s. Choose from:%s", name, names);
}

PetscInt ModelEdge(const Model *model, PetscInt rows)
{
  return (PetscInt)fmax(2, round(pow((double)rows / model->block, 1.0 / model->dimension)));
}

static void Locate(PetscInt edge, PetscInt point, PetscInt at[3])
{
  for (int d = 0; d < 3; d++, point /= edge) at[d] = point % edge;
}

static PetscErrorCode SetRowsOfPoint(const Model *model, PetscInt edge, PetscInt point, Mat A)
{
  const int size = model->block;
  PetscInt at[3], columns[MAX_STENCIL * MAX_BLOCK], length = 0;
  PetscScalar values[MAX_BLOCK][MAX_STENCIL * MAX_BLOCK];

  PetscFunctionBeginUser;
  Locate(edge, point, at);
  for (int k = 0; k < MAX_STENCIL; k++) {
    const int step[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
    bool coupled = model->stencil != 7 || Distance(step) <= 1;
    for (int d = 0; d < 3; d++) coupled &= at[d] + step[d] >= 0 && at[d] + step[d] < (d < model->dimension ? edge : 1);
    if (!coupled) continue;

    double block[MAX_BLOCK][MAX_BLOCK] = {{0}};
    model->couple(edge, at, step, block);
    for (int j = 0; j < size; j++, length++) {
      columns[length] = size * (point + step[0] + edge * (step[1] + edge * step[2])) + j;
      for (int i = 0; i < size; i++) values[i][length] = block[i][j];
    }
  }
  for (int i = 0; i < size; i++) {
    const PetscInt row = size * point + i;
    PetscCall(MatSetValues(A, 1, &row, length, columns, values[i], INSERT_VALUES));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SetRigidBodyModes(PetscInt edge, Mat A)
{
  Vec coordinates;
  MatNullSpace modes;
  PetscInt first, end, at[3];
  PetscScalar *entries;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &coordinates, NULL));
  PetscCall(VecGetOwnershipRange(coordinates, &first, &end));
  PetscCall(VecGetArrayWrite(coordinates, &entries));
  for (PetscInt row = first; row < end; row++) {
    Locate(edge, row / 3, at);
    entries[row - first] = (PetscScalar)at[row % 3];
  }
  PetscCall(VecRestoreArrayWrite(coordinates, &entries));
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &modes));
  PetscCall(MatSetNearNullSpace(A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(VecDestroy(&coordinates));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetConstantNullSpace(MPI_Comm comm, Mat A, Vec b)
{
  MatNullSpace constants;

  PetscFunctionBeginUser;
  PetscCall(MatNullSpaceCreate(comm, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(A, constants));
  PetscCall(MatNullSpaceRemove(constants, b));
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscFunctionReturn(0);
}

PetscErrorCode FillWithNoise(Vec v)
{
  PetscInt first, end;
  PetscScalar *entries;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(v, &first, &end));
  PetscCall(VecGetArrayWrite(v, &entries));
  for (PetscInt row = first; row < end; row++) entries[row - first] = Noise((uint64_t)row + 1);
  PetscCall(VecRestoreArrayWrite(v, &entries));
  PetscFunctionReturn(0);
}

PetscErrorCode ModelAssemble(MPI_Comm comm, const Model *model, PetscInt edge, Mat *A, Vec *b)
{
  const double wanted = model->block * pow((double)edge, model->dimension);
  const PetscInt longest = model->stencil * model->block;
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCheck(edge >= 2, comm, PETSC_ERR_ARG_OUTOFRANGE, "An edge needs 2 points or more, not %" PetscInt_FMT, edge);
  PetscCheck(wanted < (double)PETSC_MAX_INT, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "%s would have %.3g rows, more than this PETSc's indices can count", model->name, wanted);
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, (PetscInt)wanted, (PetscInt)wanted));
  PetscCall(MatSetBlockSize(*A, model->block));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(MatSeqAIJSetPreallocation(*A, longest, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*A, longest, NULL, longest, NULL));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt row = first; row < end; row += model->block)
    PetscCall(SetRowsOfPoint(model, edge, row / model->block, *A));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));

  PetscCall(MatCreateVecs(*A, NULL, b));
  PetscCall(FillWithNoise(*b));
  if (model->block == 3) PetscCall(SetRigidBodyModes(edge, *A));
  if (model->singular) PetscCall(SetConstantNullSpace(comm, *A, *b));
  PetscFunctionReturn(0);
}
