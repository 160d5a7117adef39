static const char help[] =
    "Times the halo exchange between two parts of one rank, on a cube cut across x and across z.\n"
    "  -n N   points along an edge (default 256)\n"
    "Run it with two GPUs, or with -yoke_gpus 0,0. It uses Yoke's inner layers.\n\n";

#include "mat/import/device_mat.h"
#include "mat/import/split.h"

enum { TRIES = 5 };

/* The first half of the rows is the lower half of the cube along `axis`. Within a half, x runs fastest. */
static PetscInt Number(PetscInt n, int axis, const PetscInt at[3])
{
  PetscInt size[3] = {n, n, n}, within[3] = {at[0], at[1], at[2]};
  size[axis] = n / 2, within[axis] %= n / 2;
  return within[0] + size[0] * (within[1] + size[1] * (within[2] + size[2] * (at[axis] / (n / 2))));
}

static PetscErrorCode CreateCube(PetscInt n, int axis, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_WORLD, n * n * n, n * n * n, 7, NULL, A));
  for (PetscInt point = 0; point < n * n * n; point++) {
    PetscInt at[3] = {point % n, point / n % n, point / n / n}, column[7];
    const PetscScalar value[7] = {-1, -1, -1, 6, -1, -1, -1};
    for (int k = 0; k < 7; k++) {
      const int d = k == 3 ? 0 : abs(k - 3) - 1, step = (k > 3) - (k < 3);
      at[d] += step;
      column[k] = at[d] >= 0 && at[d] < n ? Number(n, axis, at) : -1;
      at[d] -= step;
    }
    PetscCall(MatSetValues(*A, 1, &column[3], 7, column, value, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateSolver(Mat A, PCType type, YokeHiding hiding, KSP *ksp)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(YokeSetHiding(hiding));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetType(*ksp, KSPYOKECG));
  PetscCall(KSPYokeCGSetCPUShare(*ksp, 0));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetTolerances(*ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, 40));
  PetscCall(KSPSetUp(*ksp));
  PetscFunctionReturn(0);
}

/* The quickest of a few solves for each way of hiding. They take turns, since the host's speed drifts. */
static PetscErrorCode PrintIterations(Mat A, PCType type)
{
  enum { HIDINGS = 2 };
  static const YokeHiding hiding[HIDINGS] = {YOKE_HIDING_ALWAYS, YOKE_HIDING_NEVER};
  PetscLogDouble least[HIDINGS], measured;
  KSP ksp[HIDINGS];
  Vec b, x;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  for (int h = 0; h < HIDINGS; h++) PetscCall(CreateSolver(A, type, hiding[h], &ksp[h]));
  for (int try = 0; try < TRIES; try++)
    for (int h = 0; h < HIDINGS; h++) {
      PetscCall(KSPSolve(ksp[h], b, x));
      PetscCall(KSPYokeCGGetIterationTime(ksp[h], NULL, &measured));
      least[h] = try ? fmin(least[h], measured) : measured;
    }
  for (int h = 0; h < HIDINGS; h++) {
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %9.3f", 1e3 * least[h]));
    PetscCall(KSPDestroy(&ksp[h]));
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

typedef enum { BY_KERNEL, BY_RUNS, BY_SPAN, WAYS } Way;

/* Brings what the first part sends into pinned memory: by the pack kernel, by a copy for each run of adjoining entries,
   or by one copy of the span that holds them all. */
static void Fetch(Team *team, Way way, const Halo *halo, const int sent[], const double *x, double *pinned)
{
  Executor *executor = team->executor[0];
  const int count = CommPatternTotal(&halo->out, 0);
  if (way == BY_KERNEL)
    RUN(team, 0, Pack, count, .buffer = pinned, .x = x, .index = halo->sent.at[0], .bytes = sizeof(double));
  if (way == BY_SPAN)
    executor->memory->copy(executor, pinned, x + sent[0], (sent[count - 1] - sent[0] + (size_t)1) * sizeof *x);
  for (int first = 0, end = 1; way == BY_RUNS && first < count; first = end++) {
    while (end < count && sent[end] == sent[end - 1] + 1) end++;
    executor->memory->copy(executor, pinned + first, x + sent[first], (end - first) * sizeof *x);
  }
  executor->memory->wait(executor);
}

static PetscErrorCode PrintFetches(Mat A)
{
  RowDistribution *distribution = NULL;
  DeviceMat *device_mat = NULL;
  Team *team = NULL;
  int *sent;

  PetscFunctionBeginUser;
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  PetscCheck(team->total == 3, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "This needs one rank and two GPUs; see -help");
  PetscCall(DistributionChoose(team, A, &(SplitOptions){.cpu_share = 0}, &distribution));
  PetscCall(DeviceMatUpdate(distribution, A, &device_mat));
  const Halo *halo = device_mat->matrix.halo;
  Executor *executor = team->executor[0];
  double *x = ArenaAllocate(device_mat->arena, 0, halo->owned[0], sizeof *x),
         *pinned = executor->memory->allocate_shared(executor, halo->owned[0] * sizeof *x);
  PetscCall(HOST_ARRAY(device_mat->arena, CommPatternTotal(&halo->out, 0), &sent));
  Download(team, 0, sent, halo->sent.at[0], CommPatternTotal(&halo->out, 0) * sizeof *sent);
  RUN(team, 0, Randomize, halo->owned[0], .precision = FP64, .y = x);
  PetscCall(TeamCheck(team));
  for (Way way = BY_KERNEL; way < WAYS; way++) {
    double least = INFINITY;
    for (int try = 0; try < TRIES; try++) {
      const double begin = MPI_Wtime();
      Fetch(team, way, halo, sent, x, pinned);
      least = fmin(least, MPI_Wtime() - begin);
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %9.3f", 1e3 * least));
  }
  executor->memory->release_shared(executor, pinned);
  PetscCall(TeamCheck(team));
  PetscCall(DeviceMatRelease(&device_mat));
  PetscCall(DistributionHold(NULL, &distribution));
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt n = 256;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(YokeInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCheck(n >= 2 && n <= 600 && n % 2 == 0, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-n must be even, from 2 to 600");
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "ms    fetching one halo, by           a jacobi iteration  a yokemg iteration\n"
                        "cut    kernel      runs      span    always     never    always     never\n"));
  for (int axis = 0; axis < 3; axis += 2) {
    Mat A;
    PetscCall(CreateCube(n, axis, &A));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%c  ", "xyz"[axis]));
    PetscCall(PrintFetches(A));
    PetscCall(PrintIterations(A, PCJACOBI));
    PetscCall(PrintIterations(A, PCYOKEMG));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(PetscFinalize());
  return 0;
}
