/* The benchmark's model problems are what they claim to be.
   ranks: 1 3
   devices: cpu */
#include "harness.h"
#include "problems.h"

enum { EDGE = 7 };

static PetscErrorCode Assemble(MPI_Comm comm, const char name[], Mat *A, Vec *b)
{
  const Model *model;

  PetscFunctionBeginUser;
  PetscCall(ModelFind(name, &model));
  PetscCall(ModelAssemble(comm, model, EDGE, A, b));
  PetscFunctionReturn(0);
}

/* Returns |A - A'| / |A|, and b'Ab as a fingerprint of the system. */
static PetscErrorCode Examine(MPI_Comm comm, const char name[], PetscReal *asymmetry, PetscScalar *energy)
{
  Mat A, difference;
  Vec b, product;
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(Assemble(comm, name, &A, &b));
  PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &difference));
  PetscCall(MatAXPY(difference, -1, A, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatNorm(difference, NORM_INFINITY, asymmetry));
  PetscCall(MatNorm(A, NORM_INFINITY, &norm));
  *asymmetry /= norm;
  PetscCall(VecDuplicate(b, &product));
  PetscCall(MatMult(A, b, product));
  PetscCall(VecDot(b, product, energy));
  PetscCall(VecDestroy(&product));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&difference));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode AreSymmetricAndTheSameOnAnyRanks(void)
{
  PetscFunctionBeginUser;
  for (PetscInt k = 0; ModelAt(k); k++) {
    const char *name = ModelName(ModelAt(k));
    PetscReal asymmetry;
    PetscScalar alone, together;
    PetscCall(Examine(PETSC_COMM_SELF, name, &asymmetry, &alone));
    PetscCall(Examine(PETSC_COMM_WORLD, name, &asymmetry, &together));
    EXPECT(asymmetry < 1e-14, "%s is unsymmetric by %g", name, asymmetry);
    EXPECT(alone > 0 && fabs(together - alone) < 1e-12 * alone, "%s: b'Ab is %g, and %g alone", name, together, alone);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode NeumannIsSingularAndConsistent(void)
{
  Mat A;
  Vec b;
  MatNullSpace space;
  PetscBool annihilated;
  PetscScalar sum;

  PetscFunctionBeginUser;
  PetscCall(Assemble(PETSC_COMM_WORLD, "neumann", &A, &b));
  PetscCall(MatGetNullSpace(A, &space));
  REQUIRE(space, "there is no null space");
  PetscCall(MatNullSpaceTest(space, A, &annihilated));
  EXPECT(annihilated, "constants are not in the null space");
  PetscCall(VecSum(b, &sum));
  EXPECT(fabs(sum) < 1e-12, "b sums to %g", sum);
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode RigidMotionsStrainOnlyTheFloor(void)
{
  Mat A;
  Vec force;
  MatNullSpace space;
  const Vec *modes;
  PetscInt count, first, end;

  PetscFunctionBeginUser;
  PetscCall(Assemble(PETSC_COMM_WORLD, "elasticity", &A, &force));
  PetscCall(MatGetNearNullSpace(A, &space));
  REQUIRE(space, "there is no near-null space");
  PetscCall(MatNullSpaceGetVecs(space, NULL, &count, &modes));
  EXPECT(count == 6, "there are %d modes", (int)count);
  PetscCall(VecGetOwnershipRange(force, &first, &end));
  for (PetscInt k = 0; k < count; k++) {
    const PetscScalar *entries;
    PetscReal largest;
    PetscCall(MatMult(A, modes[k], force));
    PetscCall(VecNorm(force, NORM_INFINITY, &largest));
    EXPECT(largest > 1e-3, "the floor does not resist mode %d", (int)k);
    PetscCall(VecGetArrayRead(force, &entries));
    for (PetscInt row = PetscMax(first, 3 * EDGE * EDGE); row < end; row++)
      EXPECT(fabs(entries[row - first]) < 1e-13, "mode %d pulls at row %d", (int)k, (int)row);
    PetscCall(VecRestoreArrayRead(force, &entries));
  }
  PetscCall(VecDestroy(&force));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(AreSymmetricAndTheSameOnAnyRanks), CASE(NeumannIsSingularAndConsistent),
          CASE(RigidMotionsStrainOnlyTheFloor))
