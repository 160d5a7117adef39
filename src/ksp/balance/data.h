/* What the files of the balancer share. */
#pragma once
#include "pc/amg/level_shares.h"
#include "sys/timing/profile.h"
#include "ksp/system.h"

/* "" for none. */
typedef struct {
  char load[PETSC_MAX_PATH_LEN], save[PETSC_MAX_PATH_LEN];
} CalibrationFiles;

typedef struct {
  SplitOptions asked;  /* by the options */
  SplitOptions placed; /* for which the distribution was chosen */
  Arena *arena;
  Profile profile; /* of a whole iteration, if there is an arena */
  /* Seconds for an iteration, or 0. `expected` is the prediction, or with none what the first solve took. */
  double predicted, expected, measured;
  bool drifted;
  int rebalances;

  CalibrationFiles files;
  SavedCalibration *loaded; /* until the iterations drift from it */
  bool has_read,
      must_save; /* whether the set-up has seen files.load, and whether the profile is newer than files.save */
  LevelLog level_log;
  double spent;    /* seconds, in the iterations of all solves */
  bool has_solved; /* since its last set-up */
} Balancer;
