/* A calibration as it outlives its run: the hardware, the problem, and all that was timed. It holds no pointer. Times
   are in seconds, and sizes are those of all ranks together. */
#pragma once
#include "model.h"

enum { MAX_SAVED_LEVELS = 64, NAME_SIZE = 160 };

/* One of the model's devices: every rank's first accelerator, their second..., and last the CPU. */
typedef struct {
  char name[NAME_SIZE];
  int parts, parts_per_card, threads;
  double memory;                    /* bytes for one part, or 0 if there is no known limit */
  double launch, wait, stream, bus; /* of the slowest part; the last two are for a byte */
  double share;                     /* of the rows, while the phases were timed */
} SavedDevice;

typedef struct {
  double rows, entries;
  double messages, halo; /* the most messages and entries that a part sends for a product; 0 if none, or not known */
} SavedLevel;

/* A product with one level, timed during the set-up to choose the shares of the next. */
typedef struct {
  double rows, entries, share[MAX_DEVICES];
  Phase time;
} LevelTiming;

typedef struct {
  char name[NAME_SIZE];
  int level;          /* of multigrid, or -1 */
  int products, sums; /* each needs an exchange, or a reduction, once the rows are on several parts */
  Phase time;
} SavedPhase;

typedef struct {
  int nodes, ranks;
  double fingerprint; /* of every rank's devices */
  char preconditioner[NAME_SIZE];
  bool automatic; /* whether the CPU's share was left to Yoke */
  bool modelled;  /* whether the model then chose it */
  int least_rows; /* that a part holds of a coarse level */
  int iterations;
  double measured; /* for one of them, or 0 */
  int device_count, level_count, timing_count, phase_count;
  SavedDevice device[MAX_DEVICES];
  SavedLevel level[MAX_SAVED_LEVELS]; /* without multigrid, the matrix alone */
  LevelTiming timing[MAX_SAVED_LEVELS];
  SavedPhase phase[MAX_PHASES];
} SavedCalibration;
