#include "near_null_space.h"

/* Programs give a position for each node, or repeat it for each of the node's rows. */
static PetscErrorCode RigidBodyModes(Mat mat, const Coordinates *c, MatNullSpace *space)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)mat);
  PetscInt rows, block, dimension = c->dimension;
  PetscScalar *entry;
  Vec position;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(mat, &rows, NULL));
  PetscCall(MatGetBlockSize(mat, &block));
  const bool per_node = c->points * dimension == rows && (block == dimension || block == 1);
  int fits = (dimension == 2 || dimension == 3) && (per_node || (c->points == rows && block == dimension));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_LAND, comm));
  if (!fits) PetscFunctionReturn(0);
  PetscCall(VecCreate(comm, &position));
  PetscCall(VecSetSizes(position, rows, PETSC_DETERMINE));
  PetscCall(VecSetBlockSize(position, dimension));
  PetscCall(VecSetType(position, VECSTANDARD));
  PetscCall(VecGetArrayWrite(position, &entry));
  for (PetscInt i = 0; i < rows; i++)
    entry[i] = c->position[per_node ? i : (i - i % dimension) * dimension + i % dimension];
  PetscCall(VecRestoreArrayWrite(position, &entry));
  PetscCall(MatNullSpaceCreateRigidBody(position, space));
  PetscCall(VecDestroy(&position));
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

PetscErrorCode FindModes(Mat mat, const Coordinates *coordinates, MatNullSpace *space)
{
  MatNullSpace declared;
  PetscInt count, block;
  bool only_constant;

  PetscFunctionBegin;
  *space = NULL;
  PetscCall(MatGetNearNullSpace(mat, &declared));
  PetscCall(CountModes(declared, &count, &only_constant));
  PetscCheck(count <= MAX_BLOCK, PetscObjectComm((PetscObject)mat), PETSC_ERR_SUP,
             "yokemg takes a near-null space of at most %d vectors, not %" PetscInt_FMT, MAX_BLOCK, count);
  if (!count) {
    PetscCall(RigidBodyModes(mat, coordinates, space));
    if (*space) PetscFunctionReturn(0);
    PetscCall(MatGetBlockSize(mat, &block));
    PetscCall(MatGetNullSpace(mat, &declared));
    PetscCall(CountModes(declared, &count, &only_constant));
    /* A scalar problem with several null vectors is in several pieces, each with its constant. */
    if (count < block || count > (block == 1 ? 1 : MAX_BLOCK)) PetscFunctionReturn(0);
  }
  if (only_constant) PetscFunctionReturn(0);
  PetscCall(PetscObjectReference((PetscObject)declared));
  *space = declared;
  PetscFunctionReturn(0);
}
