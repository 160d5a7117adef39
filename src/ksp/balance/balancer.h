/* Places a KSP's rows by the cost model, predicts the time of an iteration, and places them anew if that time drifts.
 */
#pragma once
#include "data.h"

/* Places the rows unless they are placed well, sets a yokemg up on them, and uploads the system. Collective, as are the
   others. */
PetscErrorCode BalancerSetUp(Balancer *balancer, System *system);

/* Before a solve, times an iteration of CG on the system's vectors. That costs a few iterations, so it is done only
   where the model has split the rows, or the result will be shown or saved. A loaded calibration takes its place. */
PetscErrorCode BalancerPredict(Balancer *balancer, System *system);

/* After a solve, with the time that its iterations took on this rank. It saves the calibration if that is due. */
PetscErrorCode BalancerNoteSolve(Balancer *balancer, const System *system, double seconds);

/* They take effect at the next set-up or solve. */
PetscErrorCode BalancerSetFiles(Balancer *balancer, const CalibrationFiles *files);

PetscErrorCode BalancerView(const Balancer *balancer, const System *system, PetscViewer viewer);
PetscErrorCode BalancerReset(Balancer *balancer);
