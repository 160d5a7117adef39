#include "buffer.h"

static void Release(Executor *executor, bool on_device, CommBuffer *buffer)
{
  if (on_device) ExecutorCount(executor, -(int64_t)buffer->bytes);
  (on_device ? executor->memory->release_exposed : executor->memory->release_shared)(executor, buffer->memory);
  *buffer = (CommBuffer){NULL, 0};
}

static void Reserve(Executor *executor, bool on_device, CommBuffer *buffer, size_t items)
{
  const size_t needed = items * sizeof(double), bytes = 2 * needed;
  if (needed <= buffer->bytes) return;
  void *larger = on_device ? ExecutorAllocateBy(executor, executor->memory->allocate_exposed, bytes)
                           : executor->memory->allocate_shared(executor, bytes);
  if (!larger) return;
  Release(executor, on_device, buffer);
  *buffer = (CommBuffer){larger, bytes};
}

void CommBuffersReserve(Executor *executor, CommBuffers *buffers, int out, int in)
{
  if (out > buffers->most_out) buffers->most_out = out;
  if (in > buffers->most_in) buffers->most_in = in;
  Reserve(executor, buffers->on_device, &buffers->out, out);
  Reserve(executor, buffers->on_device, &buffers->in, in);
}

void CommBuffersWiden(Executor *executor, CommBuffers *buffers, int doubles_in_item)
{
  Reserve(executor, buffers->on_device, &buffers->out, (size_t)buffers->most_out * doubles_in_item);
  Reserve(executor, buffers->on_device, &buffers->in, (size_t)buffers->most_in * doubles_in_item);
}

void CommBuffersRelease(Executor *executor, CommBuffers *buffers)
{
  Release(executor, buffers->on_device, &buffers->out);
  Release(executor, buffers->on_device, &buffers->in);
}
