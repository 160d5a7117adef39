#include "near_null_space.h"

/* Puts the rows of an interlaced vector in the order in which each function's come together. */
static PetscErrorCode OrderByFunction(Vec interlaced, PetscInt functions, Vec *ordered)
{
  const PetscScalar *from;
  PetscScalar *to;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(interlaced, ordered));
  PetscCall(VecGetLocalSize(interlaced, &rows));
  PetscCall(VecGetArrayRead(interlaced, &from));
  PetscCall(VecGetArrayWrite(*ordered, &to));
  for (PetscInt i = 0; i < rows; i++) to[i % functions * (rows / functions) + i / functions] = from[i];
  PetscCall(VecRestoreArrayWrite(*ordered, &to));
  PetscCall(VecRestoreArrayRead(interlaced, &from));
  PetscFunctionReturn(0);
}

/* Makes a space of orthonormal vectors, and lets go of those. */
static PetscErrorCode AdoptVectors(MPI_Comm comm, PetscInt count, Vec vector[], MatNullSpace *space)
{
  PetscFunctionBegin;
  PetscCall(MatNullSpaceDestroy(space));
  PetscCall(MatNullSpaceCreate(comm, PETSC_FALSE, count, vector, space));
  for (PetscInt m = 0; m < count; m++) PetscCall(VecDestroy(&vector[m]));
  PetscFunctionReturn(0);
}

/* Programs give a position for each node, or repeat it for each of the node's rows. */
static PetscErrorCode RigidBodyModes(Mat mat, const Coordinates *c, Functions functions, MatNullSpace *space)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)mat);
  PetscInt rows, size, block, count, dimension = c->dimension;
  PetscScalar *entry;
  const Vec *modes;
  Vec position, ordered[MAX_BLOCK];

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(mat, &rows, NULL));
  PetscCall(MatGetSize(mat, &size, NULL));
  PetscCall(MatGetBlockSize(mat, &block));
  if (functions.count) block = functions.count;
  const bool per_node = c->points * dimension == rows && (block == dimension || (block == 1 && !functions.count));
  const bool in_turn = functions.order != INTERLACED,
             has_whole_nodes = rows % block == 0 && (functions.order != IN_TURN || rows == size);
  int fits =
      (dimension == 2 || dimension == 3) && has_whole_nodes && (per_node || (c->points == rows && block == dimension));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_LAND, comm));
  if (!fits) PetscFunctionReturn(0);
  PetscCall(VecCreate(comm, &position));
  PetscCall(VecSetSizes(position, rows, PETSC_DETERMINE));
  PetscCall(VecSetBlockSize(position, dimension));
  PetscCall(VecSetType(position, VECSTANDARD));
  PetscCall(VecGetArrayWrite(position, &entry));
  for (PetscInt i = 0; i < rows; i++)
    entry[i] = c->position[per_node || in_turn ? i : (i - i % dimension) * dimension + i % dimension];
  PetscCall(VecRestoreArrayWrite(position, &entry));
  PetscCall(MatNullSpaceCreateRigidBody(position, space));
  PetscCall(VecDestroy(&position));
  if (!in_turn) PetscFunctionReturn(0);
  PetscCall(MatNullSpaceGetVecs(*space, NULL, &count, &modes));
  for (PetscInt m = 0; m < count; m++) PetscCall(OrderByFunction(modes[m], dimension, &ordered[m]));
  PetscCall(AdoptVectors(comm, count, ordered, space));
  PetscFunctionReturn(0);
}

static PetscErrorCode ConstantsOfFunctions(Mat mat, Functions functions, MatNullSpace *space)
{
  PetscInt first, end, size;
  PetscScalar *entry;
  Vec constant[MAX_BLOCK];
  int function;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(mat, &first, &end));
  PetscCall(MatGetSize(mat, &size, NULL));
  for (int f = 0; f < functions.count; f++) {
    PetscCall(MatCreateVecs(mat, &constant[f], NULL));
    PetscCall(VecGetArrayWrite(constant[f], &entry));
    for (PetscInt i = first; i < end; i++) {
      PetscCall(FunctionOfRow(mat, functions, i, &function));
      entry[i - first] = function == f ? sqrt(functions.count / (double)size) : 0;
    }
    PetscCall(VecRestoreArrayWrite(constant[f], &entry));
  }
  PetscCall(AdoptVectors(PetscObjectComm((PetscObject)mat), functions.count, constant, space));
  PetscFunctionReturn(0);
}

static PetscErrorCode CountModes(MatNullSpace space, PetscInt *count, bool *only_constant)
{
  PetscBool has_constant = PETSC_FALSE;
  PetscReal least = 0, most = 0;
  const Vec *vectors;

  PetscFunctionBegin;
  *count = 0;
  if (space) PetscCall(MatNullSpaceGetVecs(space, &has_constant, count, &vectors));
  if (*count == 1 && !has_constant) {
    PetscCall(VecMin(vectors[0], NULL, &least));
    PetscCall(VecMax(vectors[0], NULL, &most));
  }
  *count += has_constant ? 1 : 0;
  *only_constant = *count == 1 && most - least <= 1e-10 * fabs(most);
  PetscFunctionReturn(0);
}

PetscErrorCode FindModes(Mat mat, const Coordinates *coordinates, Functions functions, int block, MatNullSpace *space)
{
  MatNullSpace declared;
  PetscInt count;
  bool only_constant;

  PetscFunctionBegin;
  *space = NULL;
  PetscCall(MatGetNearNullSpace(mat, &declared));
  PetscCall(CountModes(declared, &count, &only_constant));
  PetscCheck(count <= MAX_BLOCK, PetscObjectComm((PetscObject)mat), PETSC_ERR_SUP,
             "yokemg takes a near-null space of at most %d vectors, not %" PetscInt_FMT, MAX_BLOCK, count);
  if (!count) {
    PetscCall(RigidBodyModes(mat, coordinates, functions, space));
    if (*space) PetscFunctionReturn(0);
    const bool are_apart = functions.count > 1 && (functions.order != INTERLACED || functions.count != block);
    if (functions.count) block = functions.count;
    PetscCall(MatGetNullSpace(mat, &declared));
    PetscCall(CountModes(declared, &count, &only_constant));
    /* A scalar problem with several null vectors is in several pieces, each with its constant. */
    const bool suits = count >= block && count <= (block == 1 ? 1 : MAX_BLOCK);
    if (!suits && are_apart) PetscCall(ConstantsOfFunctions(mat, functions, space));
    if (!suits) PetscFunctionReturn(0);
  }
  if (only_constant) PetscFunctionReturn(0);
  PetscCall(PetscObjectReference((PetscObject)declared));
  *space = declared;
  PetscFunctionReturn(0);
}

PetscErrorCode UploadPositions(Arena *arena, Mat mat, const Coordinates *c, const RowDistribution *distribution,
                               DVec *positions)
{
  const int rows = distribution->rows, block = c->points == rows ? 1 : distribution->layout->block;
  PetscScalar *entry;
  Vec coordinate;
  bool fits;

  PetscFunctionBegin;
  PetscCall(AllTrue(arena->team->comm, c->dimension >= 2 && c->dimension <= 3 && c->points * block == rows, &fits));
  if (!fits) PetscFunctionReturn(0);
  *positions = VectorCreateColumns(arena, distribution->layout, NULL, FP64, (int)c->dimension);
  PetscCall(MatCreateVecs(mat, &coordinate, NULL));
  PetscErrorCode error = 0;
  for (int d = 0; d < c->dimension && !error; d++) {
    PetscCall(VecGetArrayWrite(coordinate, &entry));
    for (int i = 0; i < rows; i++) entry[i] = c->position[(size_t)(i / block) * c->dimension + d];
    PetscCall(VecRestoreArrayWrite(coordinate, &entry));
    error = ImportVec(distribution, coordinate, VectorColumn(positions, d).data);
  }
  PetscCall(VecDestroy(&coordinate));
  PetscCall(error);
  PetscFunctionReturn(0);
}
