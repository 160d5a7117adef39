#include "mailbox.h"

static void Release(Executor *executor, bool on_device, Mailbox *box)
{
  if (on_device) ExecutorCount(executor, -(int64_t)box->bytes);
  (on_device ? executor->memory->release_exposed : executor->memory->release_shared)(executor, box->memory);
  *box = (Mailbox){NULL, 0};
}

static void Reserve(Executor *executor, bool on_device, Mailbox *box, int items)
{
  const size_t needed = (size_t)items * sizeof(double), bytes = 2 * needed;
  if (needed <= box->bytes) return;
  void *larger = on_device ? ExecutorAllocateBy(executor, executor->memory->allocate_exposed, bytes)
                           : executor->memory->allocate_shared(executor, bytes);
  if (!larger) return;
  Release(executor, on_device, box);
  *box = (Mailbox){larger, bytes};
}

void MailboxesReserve(Executor *executor, Mailboxes *boxes, int out, int in)
{
  Reserve(executor, boxes->on_device, &boxes->out, out);
  Reserve(executor, boxes->on_device, &boxes->in, in);
}

void MailboxesRelease(Executor *executor, Mailboxes *boxes)
{
  Release(executor, boxes->on_device, &boxes->out);
  Release(executor, boxes->on_device, &boxes->in);
}
