/* The send and receive buffers of a part's halos. They are slow to allocate, so all the halos of a team share them. */
#pragma once
#include "backend/executor.h"

typedef struct {
  void *memory;
  size_t bytes;
} CommBuffer;

typedef struct {
  bool on_device; /* for a GPU-aware MPI; otherwise in pinned memory */
  CommBuffer out, in;
  int most_out, most_in; /* items that any halo has had */
} CommBuffers;

/* Makes room for so many doubles. If that fails the old buffers stay, since other halos use them. */
void CommBuffersReserve(Executor *executor, CommBuffers *buffers, int out, int in);
void CommBuffersWiden(Executor *executor, CommBuffers *buffers, int doubles_in_item);
void CommBuffersRelease(Executor *executor, CommBuffers *buffers);
