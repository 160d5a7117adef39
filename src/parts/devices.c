#include "devices.h"
#include "gpu.h"
#include <stdlib.h>
#include <string.h>

/* A GPU that is named twice is opened twice, so that each part has a stream of its own. */
typedef struct OpenGpu {
  struct OpenGpu *next;
  Executor *executor;
  int device, instance, threads;
} OpenGpu;

static OpenGpu *open_gpus;

static Executor *FindGpu(int device, int instance, int threads, char *why, size_t size)
{
  for (const OpenGpu *gpu = open_gpus; gpu; gpu = gpu->next)
    if (gpu->device == device && gpu->instance == instance && gpu->threads == threads) return gpu->executor;
  OpenGpu *gpu = malloc(sizeof *gpu);
  (void)snprintf(why, size, "the host is out of memory");
  Executor *executor = gpu ? GpuExecutorOpen(device, threads, why, size) : NULL;
  if (!executor) {
    free(gpu);
    return NULL;
  }
  *gpu = (OpenGpu){open_gpus, executor, device, instance, threads};
  open_gpus = gpu;
  return executor;
}

/* The node's ranks take the listed GPUs in turn. With no list, each takes one of those present. */
static int OpenGpus(const Settings *s, Executor *executor[], char *why, size_t size)
{
  const int present = GpuCount(why, size), listed = s->gpu_count;
  int device[MOST_PARTS], count = 0;
  if (!present) return 0;
  for (int g = 0; g < listed; g++) {
    if (s->gpus[g] < present) continue;
    (void)snprintf(why, size, "-yoke_gpus names GPU %d, but the last one here is %d", s->gpus[g], present - 1);
    return 0;
  }
  if (!listed) device[count++] = s->node_rank % present;
  else
    for (int g = s->node_rank % listed; g < listed; g += s->node_ranks) device[count++] = s->gpus[g];
  for (int p = 0; p < count; p++) {
    int instance = 0;
    for (int q = 0; q < p; q++) instance += device[q] == device[p];
    executor[p] = FindGpu(device[p], instance, s->threads, why, size);
    if (!executor[p]) return 0;
  }
  return count;
}

static int OpenCpus(const Settings *s, Executor *executor[], char *why, size_t size)
{
  for (int p = 0; p < s->cpu_parts; p++) {
    executor[p] = CpuExecutorOpen(s->threads);
    if (executor[p]) continue;
    DevicesClose(p, executor);
    (void)snprintf(why, size, "the host is out of memory");
    return 0;
  }
  return s->cpu_parts;
}

static void Append(char description[DESCRIPTION_SIZE], const char before[], const char text[], const char after[])
{
  const size_t used = strlen(description);
  (void)snprintf(description + used, DESCRIPTION_SIZE - used, "%s%s%s", before, text, after);
}

void DevicesOpen(const Settings *settings, int *count, Executor *executor[], char description[DESCRIPTION_SIZE])
{
  char why[256] = "";
  *count = settings->device == YOKE_DEVICE_CPU ? 0 : OpenGpus(settings, executor, why, sizeof why);
  const bool missed_gpu = !*count && settings->device != YOKE_DEVICE_CPU;
  if (!*count && settings->device != YOKE_DEVICE_GPU) *count = OpenCpus(settings, executor, why, sizeof why);

  description[0] = '\0';
  for (int p = 0; p < *count; p++) Append(description, p ? "; " : "", executor[p]->name, "");
  if (!*count)
    Append(description, settings->device == YOKE_DEVICE_GPU ? "-yoke_device gpu finds no usable GPU: " : "", why, "");
  else if (missed_gpu) Append(description, " (no GPU: ", why, ")");
}

void DevicesClose(int count, Executor *executor[])
{
  for (int p = 0; p < count; p++)
    if (!executor[p]->is_gpu) executor[p]->memory->close(executor[p]);
}

void DevicesFinalize(void)
{
  while (open_gpus) {
    OpenGpu *gpu = open_gpus;
    open_gpus = gpu->next;
    gpu->executor->memory->close(gpu->executor);
    free(gpu);
  }
}
