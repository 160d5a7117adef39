/* Places a KSP's rows by the cost model, foretells the time of an iteration, and places them anew if that time drifts.
 */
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
} Balancer;

/* Places the rows unless they are placed well, sets a yokemg up on them, and uploads the system. Collective, as are the
   others. */
PetscErrorCode BalancerSetUp(Balancer *balancer, System *system);

/* Before a solve, rehearses `iteration` on the system's vectors. That costs a few iterations, so it is done only where
   the model has split the rows, or the result will be shown or saved. A loaded calibration takes its place. */
PetscErrorCode BalancerPredict(Balancer *balancer, System *system, PetscErrorCode (*iteration)(void *));

/* After a solve, with the time that its iterations took on this rank. It saves the calibration if that is due. */
PetscErrorCode BalancerNoteSolve(Balancer *balancer, const System *system, double seconds);

/* They take effect at the next set-up or solve. */
PetscErrorCode BalancerSetFiles(Balancer *balancer, const CalibrationFiles *files);

PetscErrorCode BalancerView(const Balancer *balancer, const System *system, PetscViewer viewer);
PetscErrorCode BalancerReset(Balancer *balancer);
