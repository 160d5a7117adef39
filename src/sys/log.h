/* Yoke's events in -log_view, and its count of memory held and moved. */
#pragma once
#include "backend/executor.h"
#include <yoke.h>

typedef struct {
  PetscLogEvent upload, download, mat_mult, set_up, cycle, exchange, kernel[KERNEL_COUNT];
} Events;

extern Events events;

PetscErrorCode LogInitialize(void);

Tally *LogTally(bool of_gpus);
PetscErrorCode LogWork(double flops, double bytes_moved);

typedef struct {
  double flops, bytes;
} LoggedWork;

LoggedWork LogTotal(void);
