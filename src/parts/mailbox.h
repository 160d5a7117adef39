/* The buffers through which halos leave and reach a part. They are slow to get, so all halos share their team's. */
#pragma once
#include "executor/executor.h"

typedef struct {
  void *memory;
  size_t bytes;
} Mailbox;

typedef struct {
  bool on_device; /* for a GPU-aware MPI; otherwise in pinned memory */
  Mailbox out, in;
} Mailboxes;

/* Makes room for so many doubles. Other halos need the old room to stay if the executor has no more. */
void MailboxesReserve(Executor *executor, Mailboxes *boxes, int out, int in);
void MailboxesRelease(Executor *executor, Mailboxes *boxes);
