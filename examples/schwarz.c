static const char help[] =
    "The classic arrangement for a finite-element package. Multigrid runs on the CPUs in double. Its smoother is a\n"
    "Schwarz method, and on each rank's subdomain that takes one cycle of Yoke's multigrid, on the GPU in float.\n"
    "  mpiexec -n 4 build/examples/schwarz -da_refine 5 -dll_append $PWD/build/libyoke.so -ksp_monitor -ksp_view\n\n";

#include <petscdmda.h>
#include <petscksp.h>

/* These are only defaults: the command line overrides them. The coarse levels need no more than PETSc's own smoother.
 */
static const char *const arrangement[][2] = {{"-ksp_type", "fgmres"},
                                             {"-ksp_rtol", "1e-10"},
                                             {"-pc_type", "mg"},
                                             {"-pc_mg_levels", "2"},
                                             {"-mg_levels_ksp_type", "richardson"},
                                             {"-mg_levels_ksp_max_it", "1"},
                                             {"-mg_levels_pc_type", "asm"},
                                             {"-mg_levels_sub_pc_type", "yokemg"},
                                             {"-mg_coarse_pc_type", "gamg"}};

/* Bilinear elements for -div grad u on the unit square. The boundary's rows are those of the identity. */
static PetscErrorCode Assemble(KSP ksp, Mat A, Mat unused, void *context)
{
  DMDALocalInfo grid;
  DM dm;

  PetscFunctionBeginUser;
  (void)unused, (void)context;
  PetscCall(KSPGetDM(ksp, &dm));
  PetscCall(DMDAGetLocalInfo(dm, &grid));
  for (PetscInt j = grid.ys; j < grid.ys + grid.ym; j++)
    for (PetscInt i = grid.xs; i < grid.xs + grid.xm; i++) {
      const MatStencil row = {.i = i, .j = j};
      const int inside = i > 0 && j > 0 && i < grid.mx - 1 && j < grid.my - 1;
      for (int k = 0; k < 9; k++) {
        const MatStencil column = {.i = i + k % 3 - 1, .j = j + k / 3 - 1};
        const int coupled = inside && column.i > 0 && column.j > 0 && column.i < grid.mx - 1 && column.j < grid.my - 1;
        const PetscScalar value = k != 4 ? -1.0 / 3 : inside ? 8.0 / 3 : 1;
        if (k == 4 || coupled) PetscCall(MatSetValuesStencil(A, 1, &row, 1, &column, &value, INSERT_VALUES));
      }
    }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* sin(pi x) sin(pi y), times a factor. */
static PetscErrorCode FillWithMode(DM dm, PetscReal factor, Vec v)
{
  DMDALocalInfo grid;
  PetscScalar **entry;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(dm, &grid));
  PetscCall(DMDAVecGetArray(dm, v, &entry));
  for (PetscInt j = grid.ys; j < grid.ys + grid.ym; j++)
    for (PetscInt i = grid.xs; i < grid.xs + grid.xm; i++)
      entry[j][i] = factor * PetscSinReal(PETSC_PI * i / (grid.mx - 1)) * PetscSinReal(PETSC_PI * j / (grid.my - 1));
  PetscCall(DMDAVecRestoreArray(dm, v, &entry));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  DM dm;
  KSP ksp;
  Vec x, b;
  PetscInt n, iterations;
  PetscReal error;
  KSPConvergedReason reason;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(arrangement); k++) {
    PetscBool given;
    PetscCall(PetscOptionsHasName(NULL, NULL, arrangement[k][0], &given));
    if (!given) PetscCall(PetscOptionsSetValue(NULL, arrangement[k][0], arrangement[k][1]));
  }
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, 17, 17, PETSC_DECIDE,
                         PETSC_DECIDE, 1, 1, NULL, NULL, &dm));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(DMSetUp(dm));
  PetscCall(DMDAGetInfo(dm, NULL, &n, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscCall(DMCreateGlobalVector(dm, &x));
  PetscCall(VecDuplicate(x, &b));
  PetscCall(FillWithMode(dm, 2 * PetscSqr(PETSC_PI / (n - 1)), b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetDM(ksp, dm));
  PetscCall(KSPSetComputeOperators(ksp, Assemble, NULL));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));

  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(FillWithMode(dm, 1, b));
  PetscCall(VecAXPY(x, -1, b));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s after %" PetscInt_FMT " iterations, largest error %.1e\n",
                        KSPConvergedReasons[reason], iterations, (double)error));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return reason < 0;
}
