/* Goes wrong in each way that the harness must report; tests/scripts/runner.sh counts them.
   ranks: 2
   devices: cpu */
#include "harness.h"

static PetscErrorCode IsLastRank(PetscBool *last)
{
  PetscMPIInt rank, size;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  *last = rank == size - 1 ? PETSC_TRUE : PETSC_FALSE;
  PetscFunctionReturn(0);
}

static PetscErrorCode Refuse(void) { SETERRQ(PETSC_COMM_SELF, PETSC_ERR_USER, "refused"); }

static PetscErrorCode SetsAnOption(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-left_behind", NULL));
  EXPECT_ERROR(Refuse(), "refused");
  PetscFunctionReturn(0);
}

static PetscErrorCode SeesOnlyTheCommandLine(void)
{
  PetscBool left_behind, device;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-left_behind", &left_behind));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-yoke_device", &device));
  EXPECT(!left_behind && device, "the options are not the command line's");
  PetscFunctionReturn(0);
}

static PetscErrorCode Skips(void)
{
  PetscFunctionBeginUser;
  SKIP("on purpose");
}

static PetscErrorCode FailsOnLastRank(void)
{
  PetscBool last;

  PetscFunctionBeginUser;
  PetscCall(IsLastRank(&last));
  REQUIRE(!last, "on purpose");
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD)); /* would hang a rank that went on alone */
  PetscFunctionReturn(0);
}

static PetscErrorCode ChecksNothing(void) { return 0; }

static PetscErrorCode MissesAnError(void)
{
  PetscFunctionBeginUser;
  EXPECT_ERROR(ChecksNothing(), "refused");
  PetscFunctionReturn(0);
}

static PetscErrorCode GetsAnotherError(void)
{
  PetscFunctionBeginUser;
  EXPECT_ERROR(Refuse(), "something else");
  PetscFunctionReturn(0);
}

static PetscErrorCode ErrsOnLastRank(void)
{
  PetscBool last;

  PetscFunctionBeginUser;
  PetscCall(IsLastRank(&last));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD)); /* lets the first rank print the last verdict before the abort */
  if (last) PetscCall(Refuse());
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SetsAnOption), CASE(SeesOnlyTheCommandLine), CASE(Skips), CASE(FailsOnLastRank), CASE(ChecksNothing),
          CASE(MissesAnError), CASE(GetsAnotherError), CASE(ErrsOnLastRank))
