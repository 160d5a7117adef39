// Only the driver can tell that a thread or a card has no context; the runtime would make one. Its calls are looked up
// at run time, so that the library loads where there is no driver.
#include "device.cuh"
#include <bitset>
#include <dlfcn.h>

namespace
{

template <typename Function> Function *Find(const char *name)
{
  static void *const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return library ? reinterpret_cast<Function *>(dlsym(library, name)) : nullptr;
}

struct DriverCalls {
  CUresult (*get_current)(CUcontext *) = Find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUresult (*set_current)(CUcontext) = Find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  CUresult (*get_current_device)(CUdevice *) = Find<CUresult(CUdevice *)>("cuCtxGetDevice");
  CUresult (*get_device)(CUdevice *, int) = Find<decltype(cuDeviceGet)>("cuDeviceGet");
  CUresult (*count_devices)(int *) = Find<decltype(cuDeviceGetCount)>("cuDeviceGetCount");
  CUresult (*get_uuid)(CUuuid *, CUdevice) = Find<decltype(cuDeviceGetUuid)>("cuDeviceGetUuid_v2");
  CUresult (*get_primary_state)(CUdevice, unsigned *,
                                int *) = Find<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState");
};

const DriverCalls &Driver()
{
  static const DriverCalls calls;
  return calls;
}

// The newest of the calls came with CUDA 11.4.
bool HasDriver() { return Driver().get_uuid != nullptr; }

// The cards whose primary context Yoke has made. That outlives the executors, and says nothing of the program's choice.
constexpr int MAX_TRACKED = 1024;
std::bitset<MAX_TRACKED> made_by_yoke;

// The runtime gives the driver's errors the same numbers.
bool CheckDriver(Gpu *gpu, CUresult status, const char *what)
{
  (void)Check(gpu, static_cast<cudaError_t>(status), what);
  return status == CUDA_SUCCESS;
}

bool SetCurrent(Gpu *gpu, CUcontext context)
{
  return CheckDriver(gpu, Driver().set_current(context), "cuCtxSetCurrent");
}

bool GetCurrent(Gpu *gpu, CUcontext *context)
{
  return CheckDriver(gpu, Driver().get_current(context), "cuCtxGetCurrent");
}

// A card of which the driver cannot tell counts as having one.
bool HasPrimaryContext(int device)
{
  CUdevice handle = 0;
  unsigned flags = 0;
  int active = 0;
  if (Driver().get_device(&handle, device) != CUDA_SUCCESS) return true;
  return Driver().get_primary_state(handle, &flags, &active) != CUDA_SUCCESS || active != 0;
}

bool IsCurrent(int device)
{
  CUdevice handle = 0, current = 0;
  CUcontext context = nullptr;
  if (Driver().get_current(&context) != CUDA_SUCCESS || !context) return false;
  return Driver().get_current_device(&current) == CUDA_SUCCESS &&
         Driver().get_device(&handle, device) == CUDA_SUCCESS && handle == current;
}

} // namespace

// Where the context is current already, as in a nested call, this only reads a thread-local variable.
CurrentGpu::CurrentGpu(Executor *executor) : gpu_(static_cast<Gpu *>(executor))
{
  if (!GetCurrent(gpu_, &programs_)) programs_ = gpu_->context;
  if (programs_ != gpu_->context) SetCurrent(gpu_, gpu_->context);
}

CurrentGpu::~CurrentGpu()
{
  if (programs_ != gpu_->context) SetCurrent(gpu_, programs_);
}

bool OpenContext(Gpu *gpu)
{
  CUcontext programs = nullptr;
  int count = 0;
  if (!CUDA(gpu, cudaGetDeviceCount(&count))) return false; // this starts the driver
  if (!HasDriver()) return Check(gpu, cudaErrorInsufficientDriver, "loading libcuda.so.1");
  if (!GetCurrent(gpu, &programs)) return false;
  gpu->made_context = !HasPrimaryContext(gpu->device);
  // Before CUDA 12 only the second call makes the context.
  if (Check(gpu, cudaSetDevice(gpu->device), "making a context") && Check(gpu, cudaFree(nullptr), "making a context"))
    GetCurrent(gpu, &gpu->context);
  if (gpu->context && gpu->made_context && gpu->device < MAX_TRACKED) made_by_yoke[gpu->device] = true;
  return SetCurrent(gpu, programs) && !gpu->failure;
}

void AbandonContext(Gpu *gpu)
{
  if (!gpu->context || !gpu->made_context) return;
  const CurrentGpu current(gpu);
  CUDA(gpu, cudaDeviceReset());
  if (gpu->device < MAX_TRACKED) made_by_yoke[gpu->device] = false;
}

bool GetUuid(int device, CUuuid *uuid)
{
  CUdevice handle = 0;
  return HasDriver() && Driver().get_device(&handle, device) == CUDA_SUCCESS &&
         Driver().get_uuid(uuid, handle) == CUDA_SUCCESS;
}

// The count fails if nobody has started the driver, and then there is no context either.
int GpuOfProgram(void)
{
  int count = 0, with_context = 0, last = NO_GPU;
  if (!HasDriver() || Driver().count_devices(&count) != CUDA_SUCCESS) return NO_GPU;
  for (int device = 0; device < count && device < MAX_TRACKED; device++) {
    if (IsCurrent(device)) return device;
    if (made_by_yoke[device] || !HasPrimaryContext(device)) continue;
    with_context++;
    last = device;
  }
  return with_context == 1 ? last : NO_GPU;
}

bool GpuExposeToMpi(Executor *executor)
{
  Gpu *gpu = static_cast<Gpu *>(executor);
  CUcontext current = nullptr;
  if (!GetCurrent(gpu, &current)) return false;
  return current ? current == gpu->context : SetCurrent(gpu, gpu->context);
}
