/* Places a KSP's rows by the cost model, foretells the time of an iteration, and places them anew if that time drifts.
 */
#pragma once
#include "parts/recording.h"
#include "system.h"

typedef struct {
  Wish asked;  /* by the options */
  Wish placed; /* for which the placement was chosen */
  Scope *scope;
  Profile profile; /* of a whole iteration, if there is a scope */
  /* Seconds for an iteration, or 0. `expected` is the prediction, or with none what the first solve took. */
  double predicted, expected, measured;
  bool drifted;
  int rebalances;
} Balancer;

/* Places the rows unless they are placed well, sets a yokemg up on them, and uploads the system. Collective, as are the
   others. */
PetscErrorCode BalancerSetUp(Balancer *balancer, System *system);

/* Before a solve, rehearses `iteration` on the system's vectors. That costs a few iterations, so it is done only where
   the model has split the rows or -ksp_view will show the result. */
PetscErrorCode BalancerPredict(Balancer *balancer, System *system, PetscErrorCode (*iteration)(void *));

/* After a solve, with the time that its iterations took on this rank. */
PetscErrorCode BalancerNoteSolve(Balancer *balancer, const System *system, double seconds);

PetscErrorCode BalancerView(const Balancer *balancer, const System *system, PetscViewer viewer);
PetscErrorCode BalancerReset(Balancer *balancer);
