#define _GNU_SOURCE
#include "settings.h"
#include <omp.h>
#include <sched.h>

enum { MOST_THREADS = 1024 };

static Settings called;
static int default_threads;

/* Ranks may each be bound to a core, or all be free to use the whole node. Either way they share out what they have. */
PetscErrorCode SettingsInitialize(void)
{
  MPI_Comm node;
  cpu_set_t cores;

  PetscFunctionBegin;
  called = (Settings){.device = YOKE_DEVICE_AUTO, .cpu_parts = 1};
  CPU_ZERO(&cores);
  PetscCheck(!sched_getaffinity(0, sizeof cores, &cores), PETSC_COMM_SELF, PETSC_ERR_SYS, "sched_getaffinity failed");
  PetscCallMPI(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_rank(node, &called.node_rank));
  PetscCallMPI(MPI_Comm_size(node, &called.node_ranks));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, node));
  PetscCallMPI(MPI_Comm_free(&node));
  /* With OMP_PROC_BIND the calling thread's mask is one core, and only OpenMP still knows the others. */
  const int available = PetscMax(CPU_COUNT(&cores), omp_get_num_procs());
  default_threads = PetscMax(1, PetscMin(omp_get_max_threads(), available / called.node_ranks));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetGpus(Settings *settings, PetscInt count, const PetscInt gpus[])
{
  PetscFunctionBegin;
  PetscCheck(count >= 0 && count <= MOST_PARTS, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "-yoke_gpus takes at most %d GPUs", MOST_PARTS);
  for (PetscInt g = 0; g < count; g++)
    PetscCheck(gpus[g] >= 0 && gpus[g] < INT_MAX, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "-yoke_gpus takes numbers from 0 up, not %" PetscInt_FMT, gpus[g]);
  settings->gpu_count = (int)count;
  for (int g = 0; g < MOST_PARTS; g++) settings->gpus[g] = g < count ? (int)gpus[g] : 0;
  PetscFunctionReturn(0);
}

static PetscErrorCode SetThreads(Settings *settings, PetscInt threads)
{
  PetscFunctionBegin;
  PetscCheck(threads == PETSC_DECIDE || (threads >= 1 && threads <= MOST_THREADS), PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "-yoke_threads takes 1 to %d, not %" PetscInt_FMT, MOST_THREADS, threads);
  settings->threads = threads == PETSC_DECIDE ? 0 : (int)threads;
  PetscFunctionReturn(0);
}

PetscErrorCode SettingsGet(MPI_Comm comm, Settings *settings)
{
  static const char *const devices[] = {"auto", "gpu", "cpu"};
  PetscInt device = called.device, threads = called.threads ? called.threads : default_threads;
  PetscInt gpus[MOST_PARTS + 1] = {0}, gpu_count = MOST_PARTS + 1;
  PetscBool gpus_given = PETSC_FALSE, log_kernels = (PetscBool)called.log_kernels;

  PetscFunctionBegin;
  *settings = called;
  PetscOptionsBegin(comm, NULL, "Yoke's devices", "Yoke");
  PetscCall(PetscOptionsEList("-yoke_device", "Where to solve; auto takes a GPU if there is one", "YokeSetDevice",
                              devices, 3, devices[device], &device, NULL));
  PetscCall(PetscOptionsIntArray("-yoke_gpus", "The GPUs that a node's ranks share out", "YokeSetGPUs", gpus,
                                 &gpu_count, &gpus_given));
  PetscCall(PetscOptionsInt("-yoke_threads", "CPU threads on each rank", "YokeSetThreads", threads, &threads, NULL));
  PetscCall(PetscOptionsBool("-yoke_log_kernels", "Time each kernel for -log_view, which slows a GPU",
                             "YokeSetKernelLogging", log_kernels, &log_kernels, NULL));
  PetscOptionsEnd();
  settings->device = (YokeDevice)device;
  settings->log_kernels = log_kernels;
  if (gpus_given) PetscCall(SetGpus(settings, gpu_count, gpus));
  PetscCall(SetThreads(settings, threads));
  if (!settings->threads) settings->threads = default_threads;
  PetscFunctionReturn(0);
}

void SettingsSetCpuParts(int parts) { called.cpu_parts = parts; }

PetscErrorCode YokeSetDevice(YokeDevice device)
{
  PetscFunctionBegin;
  PetscCheck(device == YOKE_DEVICE_AUTO || device == YOKE_DEVICE_GPU || device == YOKE_DEVICE_CPU, PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "The device must be YOKE_DEVICE_AUTO, YOKE_DEVICE_GPU or YOKE_DEVICE_CPU");
  called.device = device;
  PetscFunctionReturn(0);
}

PetscErrorCode YokeSetGPUs(PetscInt count, const PetscInt gpus[]) { return SetGpus(&called, count, gpus); }

PetscErrorCode YokeSetThreads(PetscInt threads) { return SetThreads(&called, threads); }

PetscErrorCode YokeSetKernelLogging(PetscBool on)
{
  PetscFunctionBegin;
  called.log_kernels = on;
  PetscFunctionReturn(0);
}
