/* Which team a matrix gets: the CPU until a GPU's start is repaid, and several parts if one cannot count its entries.
   ranks: 1 2 */
#include "mat/import/placement.h"
#include "pc/mg/yokemg.h"
#include "solves.h"
#include "sys/devices/start.h"

typedef struct {
  bool spares_gpu;
  int holders;
} Place;

static PetscErrorCode SolveAndLook(KSP ksp, TestSystem *system, Place *place)
{
  RowDistribution *distribution;
  TestOutcome outcome;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT_SOLVED(outcome, 20);
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCYokeMGGetDistribution(pc, &distribution));
  *place = (Place){distribution->team->settings.spares_gpu, distribution->layout->holders};
  PetscFunctionReturn(0);
}

/* Solves so often, each time with new values. Gives the solves that ran on the CPU, which must be the first. */
static PetscErrorCode CountSpared(PetscInt side, double start, const char options[], int solves, int *spared)
{
  TestSystem system;
  Place place = {false, 0};
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-yoke_device auto -yoke_threads 1"));
  SettingsSetStandIns(1);
  GpuStartPretend(start);
  PetscCall(TestSystemOnGrid((TestGrid){.points = {side, side, side}}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, "-pc_type yokemg %s", options));
  *spared = 0;
  for (int k = 0; k < solves; k++) {
    PetscCall(SolveAndLook(ksp, &system, &place));
    EXPECT(!place.spares_gpu || *spared == k, "%s: solve %d went back to the CPU", options, k);
    *spared += place.spares_gpu;
    PetscCall(MatShift(system.A, 1e-12));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  GpuStartPretend(0);
  SettingsSetStandIns(0);
  PetscFunctionReturn(0);
}

static PetscErrorCode MovesToTheGpuOnceItsStartIsRepaid(void)
{
  static const char *const methods[] = {"-ksp_type yoke", "-ksp_type cg"};
  int spared = 0;

  PetscFunctionBeginUser;
  for (int m = 0; m < 2; m++) {
    PetscCall(CountSpared(26, 0.025, methods[m], 7, &spared));
    EXPECT(spared >= 1 && spared < 7, "%s: %d solves ran on the CPU", methods[m], spared);
  }
  PetscCall(CountSpared(26, 0.001, methods[0], 1, &spared));
  EXPECT(spared == 0, "a quick start was not waited for");
  PetscFunctionReturn(0);
}

static PetscErrorCode TinySystemsStayUnlessAShareIsFixed(void)
{
  int spared = 0;

  PetscFunctionBeginUser;
  PetscCall(CountSpared(8, 1e-9, "-ksp_type yoke", 5, &spared));
  EXPECT(spared == 5, "%d solves ran on the CPU", spared);
  PetscCall(CountSpared(8, 1, "-ksp_type yokecg -ksp_yokecg_cpu_share 0", 1, &spared));
  EXPECT(spared == 0, "the share was not honoured");
  PetscFunctionReturn(0);
}

static PetscErrorCode TooManyEntriesMakeSeveralParts(void)
{
  TestSystem system;
  Place place = {false, 0};
  PetscMPIInt ranks;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {20, 20, 20}}, &system));
  PlacementSetMostEntries(40000.0 / ranks);
  PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type yoke -pc_type yokemg"));
  PetscCall(SolveAndLook(ksp, &system, &place));
  EXPECT(place.holders >= 3 * ranks, "%d parts hold the rows", place.holders);
  PlacementSetMostEntries(INT_MAX);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(TooManyEntriesMakeSeveralParts), CASE(MovesToTheGpuOnceItsStartIsRepaid),
          CASE(TinySystemsStayUnlessAShareIsFixed))
