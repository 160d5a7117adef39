/* Yoke leaves the thread's current CUDA context as it was, and a thread that had none still has none.
   The program here uses the driver's own calls, so that it needs no CUDA to build.
   ranks: 1 2
   devices: gpu */
#include "solves.h"
#include <dlfcn.h>

typedef void *Context;

static struct {
  int (*start)(unsigned flags);
  int (*count)(int *devices);
  int (*get_current)(Context *context);
  int (*set_current)(Context context);
  int (*create)(Context *context, unsigned flags, int device);
  int (*destroy)(Context context);
  int (*retain_primary)(Context *context, int device);
  int (*release_primary)(int device);
} driver;

#define DRIVER(call) PetscCheck((call) == 0, PETSC_COMM_SELF, PETSC_ERR_GPU, "%s failed", #call)

static PetscErrorCode Find(void *library, const char name[], void *function)
{
  void *found = dlsym(library, name);

  PetscFunctionBeginUser;
  PetscCheck(found, PETSC_COMM_SELF, PETSC_ERR_LIB, "The driver lacks %s", name);
  memcpy(function, (const void *)&found, sizeof found);
  PetscFunctionReturn(0);
}

static PetscErrorCode LoadDriver(void)
{
  void *library = dlopen("libcuda.so.1", RTLD_NOW);

  PetscFunctionBeginUser;
  PetscCheck(library, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", dlerror());
  PetscCall(Find(library, "cuInit", (void *)&driver.start));
  PetscCall(Find(library, "cuDeviceGetCount", (void *)&driver.count));
  PetscCall(Find(library, "cuCtxGetCurrent", (void *)&driver.get_current));
  PetscCall(Find(library, "cuCtxSetCurrent", (void *)&driver.set_current));
  PetscCall(Find(library, "cuCtxCreate_v2", (void *)&driver.create));
  PetscCall(Find(library, "cuCtxDestroy_v2", (void *)&driver.destroy));
  PetscCall(Find(library, "cuDevicePrimaryCtxRetain", (void *)&driver.retain_primary));
  PetscCall(Find(library, "cuDevicePrimaryCtxRelease_v2", (void *)&driver.release_primary));
  DRIVER(driver.start(0));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectCurrent(Context due, const char after[])
{
  Context current = NULL;

  PetscFunctionBeginUser;
  DRIVER(driver.get_current(&current));
  EXPECT(current == due, "after %s the context is %p, and it was %p", after, current, due);
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckCallback(KSP ksp, PetscInt iteration, PetscReal norm, void *due)
{
  (void)ksp;
  (void)iteration;
  (void)norm;
  return ExpectCurrent(due, "an iteration");
}

/* With a number of threads of its own, each case has Yoke open the card anew. */
static PetscErrorCode SolveIn(Context context, PetscInt threads)
{
  TestOutcome outcome;
  TestSystem system;
  YokeDevice device;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(YokeSetThreads(threads));
  PetscCall(YokeGetDeviceInUse(PETSC_COMM_WORLD, &device, NULL, 0));
  EXPECT(device == YOKE_DEVICE_GPU, "Yoke is not on the GPU");
  PetscCall(ExpectCurrent(context, "the opening"));
  PetscCall(TestSystemOnGrid((TestGrid){.points = {50, 48, 46}}, &system));
  for (int k = 0; k < TEST_METHODS; k++) {
    PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type %s -pc_type yokemg", test_methods[k]));
    PetscCall(KSPMonitorSet(ksp, CheckCallback, context, NULL));
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 30);
    PetscCall(ExpectCurrent(context, "a solve"));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(ExpectCurrent(context, "KSPDestroy()"));
  }
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode AThreadWithNoneKeepsNone(void)
{
  PetscFunctionBeginUser;
  PetscCall(LoadDriver());
  DRIVER(driver.set_current(NULL));
  PetscCall(SolveIn(NULL, 1));
  PetscFunctionReturn(0);
}

static PetscErrorCode TheProgramsOwnStaysCurrent(void)
{
  Context own = NULL;

  PetscFunctionBeginUser;
  PetscCall(LoadDriver());
  DRIVER(driver.create(&own, 0, 0));
  PetscCall(SolveIn(own, 2));
  DRIVER(driver.destroy(own));
  PetscFunctionReturn(0);
}

static PetscErrorCode WorksOnTheProgramsCard(void)
{
  Context primary = NULL;
  PetscInt card;
  int count = 0;

  PetscFunctionBeginUser;
  PetscCall(LoadDriver());
  PetscCall(PetscOptionsClearValue(NULL, "-yoke_gpus"));
  DRIVER(driver.count(&count));
  DRIVER(driver.retain_primary(&primary, count - 1));
  DRIVER(driver.set_current(primary));
  PetscCall(SolveIn(primary, 3));
  PetscCall(YokeGetPatchDevices(NULL, &card, NULL));
  EXPECT(card == count - 1, "the program is on GPU %d, and Yoke on %d", count - 1, (int)card);
  DRIVER(driver.set_current(NULL));
  DRIVER(driver.release_primary(count - 1));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(AThreadWithNoneKeepsNone), CASE(TheProgramsOwnStaysCurrent), CASE(WorksOnTheProgramsCard))
