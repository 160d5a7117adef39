/* Picks the items that the CPU works on while the GPU does the rest, so that the slower of the two is done soonest. It
   is a phase of model.h whose shares come in whole items. */
#pragma once
#include <stdbool.h>

/* Seconds, on each of the two. */
typedef struct {
  double cpu, gpu;
} Times;

/* A device that has any item also takes its latency. With up to EXACT_ITEMS the time is within 0.1% of the least
   possible, and with more, within one item's. Returns the time, or a negative number if there is not enough memory. */
enum { EXACT_ITEMS = 16 };
double Knapsack(int count, const Times item[], Times latency, bool on_cpu[]);
