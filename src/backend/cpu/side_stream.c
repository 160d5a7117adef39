/* The CPU queues nothing, so it copies at once. */
#include "backend/side_stream.h"
#include <stdlib.h>

static void Send(SideStream *side, void *to, const void *from, size_t bytes)
{
  side->executor->memory->copy(side->executor, to, from, bytes);
}

static void Wait(SideStream *side) { (void)side; }
static void Close(SideStream *side) { free(side); }

SideStream *CpuSideStreamOpen(Executor *executor)
{
  SideStream *side = malloc(sizeof *side);
  if (side) *side = (SideStream){executor, Send, Wait, Close};
  else ExecutorFail(executor, FAILURE_MEMORY, "opening a stream", "the host is out of memory");
  return side;
}
