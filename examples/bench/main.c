static const char help[] = "Times Yoke beside GAMG and hypre, and checks each answer. See docs/benchmark.md.\n"
                           "Exits with 1 if an answer of Yoke's is wrong.\n\n";

#include <yoke.h>
#include "load.h"
#include "plot.h"
#include "problems.h"
#include "report.h"

enum { MAX_LIST = 32 };

typedef struct {
  const Model *models[MAX_LIST];
  char *files[MAX_LIST];
  Solver solvers[MAX_LIST];
  PetscInt sizes[MAX_LIST];
  PetscInt model_count, file_count, solver_count, size_count, repeat;
  PetscBool sizes_are_edges;
  PetscReal peak; /* GB/s, or 0 to measure it */
  char plot[PETSC_MAX_PATH_LEN];
} Plan;

static PetscErrorCode AddSolver(const char name[], Plan *plan)
{
  Solver *solver = &plan->solvers[plan->solver_count];

  PetscFunctionBeginUser;
  PetscCall(SolverFromName(name, solver));
  if (solver->family != FAMILY_HYPRE || PetscDefined(HAVE_HYPRE)) plan->solver_count++;
  else PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s is left out: this PETSc was built without hypre.\n", name));
  PetscFunctionReturn(0);
}

static PetscErrorCode PlanFromOptions(Plan *plan)
{
  static const char *const usual_solvers[] = {"yoke", "gamg", "hypre"};
  char *problems[MAX_LIST], *solvers[MAX_LIST];
  PetscInt problem_count = MAX_LIST, solver_count = MAX_LIST, edge_count = MAX_LIST, row_count = MAX_LIST;
  PetscInt rows[MAX_LIST] = {500000};

  PetscFunctionBeginUser;
  *plan = (Plan){.file_count = MAX_LIST, .repeat = 1};
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Benchmark options", NULL);
  PetscCall(PetscOptionsStringArray("-problem", "Any of poisson, jump, anisotropy, neumann, elasticity", NULL, problems,
                                    &problem_count, NULL));
  PetscCall(PetscOptionsIntArray("-n", "Sizes, as points along an edge", NULL, plan->sizes, &edge_count, NULL));
  PetscCall(PetscOptionsIntArray("-rows", "Sizes, as rough numbers of rows", NULL, rows, &row_count, NULL));
  PetscCall(PetscOptionsStringArray("-file", "PETSc binary or Matrix Market files", NULL, plan->files,
                                    &plan->file_count, NULL));
  PetscCall(PetscOptionsStringArray("-solvers", "Names that begin with yoke, gamg or hypre; each is an option prefix",
                                    NULL, solvers, &solver_count, NULL));
  PetscCall(PetscOptionsBoundedInt("-repeat", "Fresh solvers to time; the fastest is shown", NULL, plan->repeat,
                                   &plan->repeat, NULL, 1));
  PetscCall(
      PetscOptionsReal("-peak", "The peak bandwidth in GB/s, or 0 to measure it", NULL, plan->peak, &plan->peak, NULL));
  PetscCall(PetscOptionsString("-plot", "An SVG file for the last system's convergence", NULL, plan->plot, plan->plot,
                               sizeof plan->plot, NULL));
  PetscOptionsEnd();
  PetscCheck(plan->peak >= 0 && isfinite(plan->peak), PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-peak takes a bandwidth in GB/s, or 0 to measure it, not %g", plan->peak);

  plan->sizes_are_edges = edge_count ? PETSC_TRUE : PETSC_FALSE;
  plan->size_count = edge_count ? edge_count : PetscMax(row_count, 1);
  if (!edge_count) PetscCall(PetscArraycpy(plan->sizes, rows, plan->size_count));

  for (PetscInt k = 0; k < problem_count; k++) {
    PetscCall(ModelFind(problems[k], &plan->models[plan->model_count++]));
    PetscCall(PetscFree(problems[k]));
  }
  if (!problem_count && !plan->file_count)
    for (PetscInt k = 0; ModelAt(k); k++) plan->models[plan->model_count++] = ModelAt(k);

  for (PetscInt k = 0; k < solver_count; k++) {
    PetscCall(AddSolver(solvers[k], plan));
    PetscCall(PetscFree(solvers[k]));
  }
  if (!solver_count)
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(usual_solvers); k++) PetscCall(AddSolver(usual_solvers[k], plan));
  PetscFunctionReturn(0);
}

typedef struct {
  Plan plan;
  double peak_bandwidth;
  int wrong_answers; /* of Yoke's */
} Benchmark;

/* Runs every solver on the system, and destroys it. */
static PetscErrorCode Compare(Benchmark *benchmark, const char name[], Mat *A, Vec *b, Measurement results[])
{
  const Plan *plan = &benchmark->plan;
  PetscBool is_symmetric;
  Mat transposed;

  PetscFunctionBeginUser;
  PetscCall(MatCreateTranspose(*A, &transposed));
  PetscCall(MatMultEqual(*A, transposed, 1, &is_symmetric));
  PetscCall(MatDestroy(&transposed));
  PetscCall(ReportSystem(name, *A));
  for (PetscInt s = 0; s < plan->solver_count; s++) {
    PetscCall(Measure(&plan->solvers[s], *A, is_symmetric, *b, plan->repeat, &results[s]));
    PetscCall(ReportSolver(&plan->solvers[s], &results[s], benchmark->peak_bandwidth));
    benchmark->wrong_answers += plan->solvers[s].family == FAMILY_YOKE && !results[s].right;
  }
  if (plan->file_count) PetscCall(ReportWinner(plan->solver_count, plan->solvers, results, is_symmetric));
  if (*plan->plot) PetscCall(PlotConvergence(plan->plot, plan->solver_count, plan->solvers, results));
  PetscCall(MatDestroy(A));
  PetscCall(VecDestroy(b));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunModel(Benchmark *benchmark, const Model *model)
{
  const Plan *plan = &benchmark->plan;
  Measurement results[2][MAX_LIST];

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < plan->size_count; k++) {
    const PetscInt edge = plan->sizes_are_edges ? plan->sizes[k] : ModelEdge(model, plan->sizes[k]);
    Measurement *now = results[k % 2], *before = results[1 - k % 2];
    char name[64];
    Mat A;
    Vec b;

    PetscCall(PetscSNPrintf(name, sizeof name, "%s, n = %" PetscInt_FMT, ModelName(model), edge));
    PetscCall(ModelAssemble(PETSC_COMM_WORLD, model, edge, &A, &b));
    PetscCall(Compare(benchmark, name, &A, &b, now));
    for (PetscInt s = 0; k > 0 && s < plan->solver_count; s++)
      PetscCall(ReportGrowth(&plan->solvers[s], &before[s], &now[s]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode RunFile(Benchmark *benchmark, const char path[])
{
  Measurement results[MAX_LIST];
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(LoadSystem(PETSC_COMM_WORLD, path, &A, &b));
  PetscCall(Compare(benchmark, path, &A, &b, results));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Benchmark benchmark = {0};
  Plan *plan = &benchmark.plan;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(YokeInitializePackage());
  PetscCall(PlanFromOptions(plan));
  benchmark.peak_bandwidth = 1e9 * plan->peak;
  PetscCall(ReportMachine(plan->repeat, &benchmark.peak_bandwidth));
  for (PetscInt k = 0; k < plan->model_count; k++) PetscCall(RunModel(&benchmark, plan->models[k]));
  for (PetscInt k = 0; k < plan->file_count; k++) {
    PetscCall(RunFile(&benchmark, plan->files[k]));
    PetscCall(PetscFree(plan->files[k]));
  }
  PetscCall(PetscFinalize());
  return benchmark.wrong_answers > 0;
}
