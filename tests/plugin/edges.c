/* The auxiliary-space method, on curl curl + sigma and grad div + sigma.
   ranks: 1 3 */
#include "solves.h"
#include <petsc/private/petscimpl.h>

typedef struct {
  TestSystem system;
  Mat gradient;
  PetscReal *position;
  PetscInt dimension, vertices;
} Problem;

/* The load is A times noise, so it suits a singular matrix too. */
static PetscErrorCode Begin(TestEdges edges, Problem *p)
{
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(TestCurlCurl(edges, &A, &p->gradient, &p->position));
  PetscCall(MatGetLocalSize(p->gradient, NULL, &p->vertices));
  PetscCall(TestSystemCreate(A, &p->system));
  p->dimension = edges.dimension;
  PetscFunctionReturn(0);
}

static PetscErrorCode End(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(PetscFree(p->position));
  PetscCall(MatDestroy(&p->gradient));
  PetscCall(TestSystemDestroy(&p->system));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateSolver(const Problem *p, const char options[], KSP *ksp, PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(TestSolver(p->system.A, p->system.A, ksp,
                       "-ksp_type yoke -pc_type yokemg -ksp_rtol 1e-8 -ksp_norm_type unpreconditioned %s", options));
  PetscCall(KSPGetPC(*ksp, pc));
  PetscCall(PCYokeMGSetDiscreteGradient(*pc, p->gradient));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectSmallResidual(KSP ksp, Problem *p, PetscInt most)
{
  TestOutcome outcome;
  PetscReal residual, size;
  Vec r;

  PetscFunctionBeginUser;
  PetscCall(TestSolve(ksp, &p->system, &outcome));
  PetscCall(VecDuplicate(p->system.b, &r));
  PetscCall(MatResidual(p->system.A, p->system.b, p->system.x, r));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(p->system.b, NORM_2, &size));
  EXPECT(outcome.reason > 0 && residual < 2e-8 * size && outcome.cycles <= most,
         "%s; the residual is %g, and %d cycles were due", outcome.text, residual / size, (int)most);
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(0);
}

static PetscErrorCode ConvergesWithAnyMassTerm(void)
{
  static const TestEdges problems[] = {{3, 10, 1e-2, 1e-2}, {3, 20, 1e-2, 1e-2}, {3, 10, 1e-8, 1e-8}, {3, 10, 1, 1e-6},
                                       {3, 10, 0, 0},       {3, 10, 1e-2, 0},    {2, 40, 1e-3, 1e-3}};
  Problem p;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(problems); k++) {
    PetscCall(Begin(problems[k], &p));
    PetscCall(CreateSolver(&p, "", &ksp, &pc));
    PetscCall(PCSetCoordinates(pc, p.dimension, p.vertices, p.position));
    PetscCall(ExpectSmallResidual(ksp, &p, 25));
    EXPECT_VIEW(ksp, "gradients: left out", problems[k].left == 0);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(End(&p));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ServesEveryMethodAndNewValues(void)
{
  static const char *const options[] = {"-ksp_type cg", "-ksp_type gmres", "-ksp_type bicg", "-ksp_type yokeir",
                                        "-ksp_yoke_cpu_share 0.3"};
  Problem p;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(Begin((TestEdges){3, 8, 1e-2, 1e-2}, &p));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(options); k++) {
    PetscCall(CreateSolver(&p, options[k], &ksp, &pc));
    PetscCall(PCSetCoordinates(pc, p.dimension, p.vertices, p.position));
    PetscCall(ExpectSmallResidual(ksp, &p, 28));
    PetscCall(MatScale(p.system.A, -3));
    PetscCall(TestSystemRefresh(&p.system));
    PetscCall(ExpectSmallResidual(ksp, &p, 28));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_CHECKSUM));
  PetscCall(CreateSolver(&p, "", &ksp, &pc));
  PetscCall(PCSetCoordinates(pc, p.dimension, p.vertices, p.position));
  PetscCall(ExpectSmallResidual(ksp, &p, 28));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(YokeSetRedundancy(YOKE_REDUNDANCY_NONE));
  PetscCall(End(&p));
  PetscFunctionReturn(0);
}

/* As PCHYPRESetDiscreteGradient() and its kin do it; a PETSc without hypre lacks those. */
static PetscErrorCode TakesHypresCalls(void)
{
  PetscScalar *entry;
  Vec coordinate, length[3];
  Problem p;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(Begin((TestEdges){3, 8, 1e-2, 1e-2}, &p));
  PetscCall(CreateSolver(&p, "", &ksp, &pc));
  EXPECT_ERROR(KSPSetUp(ksp), "PCSetCoordinates");
  PetscCall(PCYokeMGSetDiscreteGradient(pc, NULL));
  PetscTryMethod(pc, "PCHYPRESetDiscreteGradient_C", (PC, Mat), (pc, p.gradient));
  for (int d = 0; d < 3; d++) {
    PetscCall(MatCreateVecs(p.gradient, &coordinate, &length[d]));
    PetscCall(VecGetArrayWrite(coordinate, &entry));
    for (PetscInt i = 0; i < p.vertices; i++) entry[i] = p.position[3 * i + d];
    PetscCall(VecRestoreArrayWrite(coordinate, &entry));
    PetscCall(MatMult(p.gradient, coordinate, length[d]));
    PetscCall(VecDestroy(&coordinate));
  }
  PetscTryMethod(pc, "PCHYPRESetEdgeConstantVectors_C", (PC, Vec, Vec, Vec), (pc, length[0], length[1], length[2]));
  for (int d = 0; d < 3; d++) PetscCall(VecDestroy(&length[d]));
  PetscCall(ExpectSmallResidual(ksp, &p, 25));
  EXPECT_VIEW(ksp, "auxiliary space of z components", true);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(End(&p));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolvesOnFaces(void)
{
  static const TestEdges problems[] = {
      {3, 8, 1e-2, 1e-2}, {3, 16, 1e-2, 1e-2}, {3, 8, 1e-7, 1e-7}, {3, 8, 1, 1e-5}, {3, 8, 0, 0}};
  Problem p = {.dimension = 3};
  Mat A, curl;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(problems); k++) {
    PetscCall(TestGradDiv(problems[k], &A, &curl, &p.gradient, &p.position));
    PetscCall(MatGetLocalSize(p.gradient, NULL, &p.vertices));
    PetscCall(TestSystemCreate(A, &p.system));
    PetscCall(CreateSolver(&p, k == 2 ? "-ksp_yoke_cpu_share 0.3" : k == 3 ? "-ksp_type bicg" : "", &ksp, &pc));
    if (k) PetscCall(PCYokeMGSetDiscreteCurl(pc, curl));
    else PetscTryMethod(pc, "PCHYPRESetDiscreteCurl_C", (PC, Mat), (pc, curl));
    if (!k) EXPECT_ERROR(KSPSetUp(ksp), "vertices in 3D");
    PetscCall(PCSetCoordinates(pc, 3, p.vertices, p.position));
    PetscCall(ExpectSmallResidual(ksp, &p, 25));
    EXPECT_VIEW(ksp, "curls: left out", problems[k].left == 0);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&curl));
    PetscCall(End(&p));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectRequest(TestSystem *system, const char options[], bool is_due)
{
  TestOutcome outcome;
  bool heard;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, "-pc_type yokemg -ksp_rtol 1e-100 -ksp_atol 0 -ksp_max_it 32 %s",
                       options));
  PetscCall(TestSolveAndListen(ksp, system, &outcome, "PCYokeMGSetDiscreteGradient", &heard));
  EXPECT(outcome.reason < 0 && heard == is_due, "%s; it %s for the gradient", outcome.text,
         heard ? "asked" : "did not ask");
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode AsksForTheGradient(void)
{
  TestSystem lines;
  Problem p;

  PetscFunctionBeginUser;
  PetscCall(Begin((TestEdges){3, 8, 1e-6, 1e-6}, &p));
  PetscCall(ExpectRequest(&p.system, "-ksp_type yoke", true));
  PetscCall(ExpectRequest(&p.system, "-ksp_type cg", true));
  PetscCall(End(&p));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {200, 10}, .anisotropy = 1e6}, &lines));
  PetscCall(ExpectRequest(&lines, "-ksp_type yoke", false));
  PetscCall(TestSystemDestroy(&lines));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SolvesOnFaces), CASE(AsksForTheGradient), CASE(ConvergesWithAnyMassTerm),
          CASE(ServesEveryMethodAndNewValues), CASE(TakesHypresCalls))
