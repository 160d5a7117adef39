/* Turns the settings into this rank's executors. */
#pragma once
#include "executor/executor.h"
#include "settings.h"

enum { DESCRIPTION_SIZE = 512 };

/* Opens one executor for each of this rank's parts, and describes them. If it can open none, *count is 0 and the
   description says why. */
void DevicesOpen(const Settings *settings, int *count, Executor *executor[], char description[DESCRIPTION_SIZE]);

/* A GPU stays open until DevicesFinalize(), because its context, pinned buffers and pool are slow to make. */
void DevicesClose(int count, Executor *executor[]);
void DevicesFinalize(void);
