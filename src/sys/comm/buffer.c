#include "buffer.h"

static void Release(Executor *executor, bool on_device, CommBuffer *buffer)
{
  if (on_device) ExecutorCount(executor, -(int64_t)buffer->bytes);
  (on_device ? executor->memory->release_exposed : executor->memory->release_shared)(executor, buffer->memory);
  *buffer = (CommBuffer){NULL, 0};
}

static void Reserve(Executor *executor, bool on_device, CommBuffer *buffer, int items)
{
  const size_t needed = (size_t)items * sizeof(double), bytes = 2 * needed;
  if (needed <= buffer->bytes) return;
  void *larger = on_device ? ExecutorAllocateBy(executor, executor->memory->allocate_exposed, bytes)
                           : executor->memory->allocate_shared(executor, bytes);
  if (!larger) return;
  Release(executor, on_device, buffer);
  *buffer = (CommBuffer){larger, bytes};
}

void CommBuffersReserve(Executor *executor, CommBuffers *buffers, int out, int in)
{
  Reserve(executor, buffers->on_device, &buffers->out, out);
  Reserve(executor, buffers->on_device, &buffers->in, in);
}

void CommBuffersRelease(Executor *executor, CommBuffers *buffers)
{
  Release(executor, buffers->on_device, &buffers->out);
  Release(executor, buffers->on_device, &buffers->in);
}
