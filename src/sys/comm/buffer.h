/* The buffers through which halos leave and reach a part. They are slow to get, so all halos share their team's. */
#pragma once
#include "backend/executor.h"

typedef struct {
  void *memory;
  size_t bytes;
} CommBuffer;

typedef struct {
  bool on_device; /* for a GPU-aware MPI; otherwise in pinned memory */
  CommBuffer out, in;
} CommBuffers;

/* Makes room for so many doubles. Other halos need the old room to stay if the executor has no more. */
void CommBuffersReserve(Executor *executor, CommBuffers *boxes, int out, int in);
void CommBuffersRelease(Executor *executor, CommBuffers *boxes);
