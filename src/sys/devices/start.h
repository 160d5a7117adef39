/* CUDA takes some tenths of a second to start. A thread does that while the program assembles, or solves small systems
   on the CPU. */
#pragma once
#include "backend/gpu.h"
#include "sys/settings.h"

/* Begins at once if there is only one card, so that the program has none to choose. */
void GpuStartEarly(const Settings *settings);

/* Begins if it has not, and returns the seconds that a solver would lose by turning to a GPU now, less those that
   solvers have lost by keeping away. Returns a negative number if the machine shows no card. */
double GpuStartCost(const Settings *settings);
void GpuStartCharge(double seconds);

/* Whether the thread is at work, and takes a core. */
bool GpuStartIsBusy(void);

/* Waits for the thread, before any other use of CUDA. Gives the executor that it has opened for the request, or NULL,
   and only once. */
Executor *GpuStartFinish(GpuRequest *request);

/* Makes the machine seem to have a card that takes so long to start, for tests with stand-ins. */
void GpuStartPretend(double seconds);
