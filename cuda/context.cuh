// The calling thread's current context belongs to the program. Yoke borrows the thread for one call at a time.
#pragma once
#include <cuda.h>

struct Gpu;
struct Executor;

// The executor as a Gpu, whose context is current for the length of a C++ arena. Afterwards the thread has the context
// that it had before, or none if it had none.
class CurrentGpu
{
public:
  explicit CurrentGpu(Executor *executor);
  CurrentGpu(const CurrentGpu &) = delete;
  CurrentGpu &operator=(const CurrentGpu &) = delete;
  ~CurrentGpu();
  operator Gpu *() const { return gpu_; }
  Gpu *operator->() const { return gpu_; }

private:
  Gpu *gpu_;
  CUcontext programs_ = nullptr;
};

// Sets gpu->context to the device's primary context, which it makes if there is none. Returns false after a failure.
bool OpenContext(Gpu *gpu);

// Destroys the context again if OpenContext() made it, so that a card which proved unusable is left as it was.
void AbandonContext(Gpu *gpu);

// The runtime's UUID of a MIG instance may be that of its whole card. The driver's is the instance's own.
bool GetUuid(int device, CUuuid *uuid);
