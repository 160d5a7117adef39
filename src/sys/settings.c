#include "settings.h"
#include <ctype.h>
#include <omp.h>

enum { MAX_THREADS = 1024 };

static Settings called;
static int default_threads;

void SettingsSetDefaults(int threads, int node_rank, int node_ranks)
{
  default_threads = PetscMin(threads, PetscMin(omp_get_max_threads(), MAX_THREADS));
  called = (Settings){.device = YOKE_DEVICE_AUTO, .node_rank = node_rank, .node_ranks = node_ranks};
}

static PetscErrorCode SetGpus(Settings *settings, PetscInt count, const PetscInt gpus[])
{
  PetscFunctionBegin;
  PetscCheck(count >= 0 && count <= MAX_CARDS, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "-yoke_gpus takes at most %d GPUs", MAX_CARDS);
  for (PetscInt g = 0; g < count; g++)
    PetscCheck(gpus[g] >= 0 && gpus[g] < INT_MAX, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
               "-yoke_gpus takes numbers from 0 up, not %" PetscInt_FMT, gpus[g]);
  settings->gpu_count = (int)count;
  for (int g = 0; g < MAX_CARDS; g++) settings->gpus[g] = g < count ? (int)gpus[g] : 0;
  PetscFunctionReturn(0);
}

static PetscErrorCode SetThreads(Settings *settings, PetscInt threads)
{
  PetscFunctionBegin;
  PetscCheck(threads == PETSC_DECIDE || (threads >= 1 && threads <= MAX_THREADS), PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "-yoke_threads takes 1 to %d, not %" PetscInt_FMT, MAX_THREADS, threads);
  settings->threads = threads == PETSC_DECIDE ? 0 : (int)threads;
  PetscFunctionReturn(0);
}

static PetscErrorCode SetSms(Settings *settings, PetscInt count)
{
  PetscFunctionBegin;
  PetscCheck(count == PETSC_DECIDE || (count >= 0 && count < INT_MAX), PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "-yoke_gpu_sms takes a count, or 0 for all, not %" PetscInt_FMT, count);
  settings->gpu_sms = (int)PetscMax(count, 0);
  PetscFunctionReturn(0);
}

/* As in 2G, 1.5 GiB, 512mb or 1000000. The units are powers of 1024. */
static PetscErrorCode ReadBytes(const char text[], int64_t *bytes)
{
  static const char units[] = "KMGT";
  char *rest;
  double number = strtod(text, &rest);
  const bool has_number = rest != text;

  PetscFunctionBegin;
  while (*rest == ' ') rest++;
  const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
  if (unit) {
    number = ldexp(number, 10 * (int)(unit - units + 1));
    rest += tolower((unsigned char)rest[1]) == 'i' ? 2 : 1;
  }
  if (toupper((unsigned char)*rest) == 'B') rest++;
  PetscCheck(has_number && !*rest && (number == 0 || (number >= 1 && number < 0x1p62)), PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE,
             "-yoke_gpu_memory takes bytes, with K, M, G or T for larger units, or 0 for all; not %s", text);
  *bytes = (int64_t)number;
  PetscFunctionReturn(0);
}

PetscErrorCode SettingsGet(MPI_Comm comm, Settings *settings)
{
  static const char *const devices[] = {"auto", "gpu", "cpu"}, *const partitions[] = {"auto", "contiguous", "metis"};
  static const char *const overlaps[] = {"auto", "always", "never"};
  PetscInt partition = called.partition, overlap = called.overlap, sms = called.gpu_sms;
  char memory[64];
  PetscInt device = called.device, threads = called.threads ? called.threads : default_threads;
  PetscInt gpus[MAX_CARDS + 1] = {0}, gpu_count = MAX_CARDS + 1;
  PetscBool gpus_given = PETSC_FALSE, log_kernels = (PetscBool)called.log_kernels;
  PetscBool gpu_aware_mpi = (PetscBool)called.gpu_aware_mpi;

  PetscFunctionBegin;
  *settings = called;
  PetscCall(PetscSNPrintf(memory, sizeof memory, "%" PetscInt64_FMT, called.gpu_memory));
  PetscOptionsBegin(comm, NULL, "Yoke's devices", "Yoke");
  PetscCall(PetscOptionsEList("-yoke_device", "Where to solve; auto takes a GPU if there is one", "YokeSetDevice",
                              devices, 3, devices[device], &device, NULL));
  PetscCall(PetscOptionsIntArray("-yoke_gpus", "The GPUs that a node's ranks share out", "YokeSetGPUs", gpus,
                                 &gpu_count, &gpus_given));
  PetscCall(PetscOptionsInt("-yoke_threads", "CPU threads on each rank", "YokeSetThreads", threads, &threads, NULL));
  PetscCall(PetscOptionsInt("-yoke_gpu_sms", "Multiprocessors to use on each GPU; 0 for all",
                            "YokeSetGPUMultiprocessors", sms, &sms, NULL));
  PetscCall(PetscOptionsString("-yoke_gpu_memory", "Memory to use on each GPU, as in 2G; 0 for all", "YokeSetGPUMemory",
                               memory, memory, sizeof memory, NULL));
  PetscCall(PetscOptionsEList("-yoke_partition", "How a rank's rows are cut between its devices", "YokeSetPartition",
                              partitions, 3, partitions[partition], &partition, NULL));
  PetscCall(PetscOptionsEList("-yoke_hide_exchange", "Compute while halos travel; auto is the same as always",
                              "YokeSetHiding", overlaps, 3, overlaps[overlap], &overlap, NULL));
  PetscCall(PetscOptionsBool("-yoke_gpu_aware_mpi", "Give MPI halos in the GPUs' own memory", "YokeSetGPUAwareMPI",
                             gpu_aware_mpi, &gpu_aware_mpi, NULL));
  PetscCall(PetscOptionsBool("-yoke_log_kernels", "Time each kernel for -log_view, which slows a GPU",
                             "YokeSetKernelLogging", log_kernels, &log_kernels, NULL));
  PetscOptionsEnd();
  settings->device = (YokeDevice)device;
  settings->partition = (YokePartition)partition;
  settings->overlap = (YokeHiding)overlap;
  settings->log_kernels = log_kernels;
  settings->gpu_aware_mpi = gpu_aware_mpi;
  PetscCall(SetSms(settings, sms));
  PetscCall(ReadBytes(memory, &settings->gpu_memory));
  if (gpus_given) PetscCall(SetGpus(settings, gpu_count, gpus));
  PetscCall(SetThreads(settings, threads));
  if (!settings->threads) settings->threads = default_threads;
  PetscFunctionReturn(0);
}

void SettingsSetStandIns(int count) { called.stand_ins = count; }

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

PetscErrorCode YokeSetGPUMultiprocessors(PetscInt count) { return SetSms(&called, count); }

PetscErrorCode YokeSetGPUMemory(PetscInt64 bytes)
{
  PetscFunctionBegin;
  PetscCheck(bytes >= 0 || bytes == PETSC_DECIDE, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The GPU's memory cannot be negative");
  called.gpu_memory = PetscMax(bytes, 0);
  PetscFunctionReturn(0);
}

PetscErrorCode YokeSetPartition(YokePartition partition)
{
  PetscFunctionBegin;
  PetscCheck((unsigned)partition <= YOKE_PARTITION_METIS, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The partition must be auto, contiguous or metis");
  called.partition = partition;
  PetscFunctionReturn(0);
}

PetscErrorCode YokeSetHiding(YokeHiding hiding)
{
  PetscFunctionBegin;
  PetscCheck((unsigned)hiding <= YOKE_HIDING_NEVER, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The hiding must be auto, always or never");
  called.overlap = hiding;
  PetscFunctionReturn(0);
}

PetscErrorCode YokeSetGPUAwareMPI(PetscBool on)
{
  PetscFunctionBegin;
  called.gpu_aware_mpi = on;
  PetscFunctionReturn(0);
}

PetscErrorCode YokeSetKernelLogging(PetscBool on)
{
  PetscFunctionBegin;
  called.log_kernels = on;
  PetscFunctionReturn(0);
}
