// Confines a stream to some of the multiprocessors, by a green context. The driver's calls are looked up at run time,
// so that the library loads where there is no driver.
#include "device.cuh"

#if CUDA_VERSION >= 12050

namespace
{

template <typename Function, typename... Arguments> bool CallDriver(Gpu *gpu, const char *name, Arguments... arguments)
{
  constexpr unsigned VERSION = 12050;
  void *function = nullptr;
  cudaDriverEntryPointQueryResult found;
  if (!CUDA(gpu, cudaGetDriverEntryPointByVersion(name, &function, VERSION, cudaEnableDefault, &found))) return false;
  if (!function) ExecutorFail(gpu, FAILURE_DEVICE, "-yoke_gpu_sms", "it needs a driver for CUDA 12.5 or later");
  else if (reinterpret_cast<Function *>(function)(arguments...) != CUDA_SUCCESS)
    ExecutorFail(gpu, FAILURE_DEVICE, name, "the driver refused");
  return !gpu->failure;
}

#define DRIVER(gpu, name, ...) CallDriver<decltype(name)>(gpu, #name, __VA_ARGS__)

} // namespace

int OpenGreenStream(Gpu *gpu, int sms)
{
  CUdevice device = 0;
  CUdevResource all{}, some{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx context = nullptr;
  unsigned groups = 1;
  if (!DRIVER(gpu, cuDeviceGet, &device, gpu->device) ||
      !DRIVER(gpu, cuDeviceGetDevResource, device, &all, CU_DEV_RESOURCE_TYPE_SM) ||
      !DRIVER(gpu, cuDevSmResourceSplitByCount, &some, &groups, &all, nullptr,
              CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, sms) ||
      !DRIVER(gpu, cuDevResourceGenerateDesc, &description, &some, 1) ||
      !DRIVER(gpu, cuGreenCtxCreate, &context, description, device, CU_GREEN_CTX_DEFAULT_STREAM))
    return 0;
  gpu->green_context = context;
  return DRIVER(gpu, cuGreenCtxStreamCreate, &gpu->stream, context, CU_STREAM_NON_BLOCKING, 0)
             ? static_cast<int>(some.sm.smCount)
             : 0;
}

void CloseGreenContext(Gpu *gpu)
{
  if (gpu->green_context) DRIVER(gpu, cuGreenCtxDestroy, static_cast<CUgreenCtx>(gpu->green_context));
}

#else

int OpenGreenStream(Gpu *gpu, int /* sms */)
{
  ExecutorFail(gpu, FAILURE_DEVICE, "-yoke_gpu_sms", "it needs Yoke to be built with CUDA 12.5 or later");
  return 0;
}

void CloseGreenContext(Gpu * /* gpu */) {}

#endif
