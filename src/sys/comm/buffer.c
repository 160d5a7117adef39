#include "buffer.h"

static void Release(Executor *executor, bool on_device, CommBuffer *box)
{
  if (on_device) ExecutorCount(executor, -(int64_t)box->bytes);
  (on_device ? executor->memory->release_exposed : executor->memory->release_shared)(executor, box->memory);
  *box = (CommBuffer){NULL, 0};
}

static void Reserve(Executor *executor, bool on_device, CommBuffer *box, int items)
{
  const size_t needed = (size_t)items * sizeof(double), bytes = 2 * needed;
  if (needed <= box->bytes) return;
  void *larger = on_device ? ExecutorAllocateBy(executor, executor->memory->allocate_exposed, bytes)
                           : executor->memory->allocate_shared(executor, bytes);
  if (!larger) return;
  Release(executor, on_device, box);
  *box = (CommBuffer){larger, bytes};
}

void CommBuffersReserve(Executor *executor, CommBuffers *boxes, int out, int in)
{
  Reserve(executor, boxes->on_device, &boxes->out, out);
  Reserve(executor, boxes->on_device, &boxes->in, in);
}

void CommBuffersRelease(Executor *executor, CommBuffers *boxes)
{
  Release(executor, boxes->on_device, &boxes->out);
  Release(executor, boxes->on_device, &boxes->in);
}
