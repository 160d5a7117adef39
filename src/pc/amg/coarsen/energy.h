/* Smoothed aggregation's interpolation, by steps that lower the energy of the tentative one. */
#pragma once
#include "pc/amg/level_setup.h"

typedef struct {
  const CsrMatrix *tentative;
  const CsrMatrix *reach;   /* from each node to the aggregates that it may interpolate from */
  bool is_filtered;         /* whether that leaves out any that its row of A T has */
  const DVec *inverse;      /* see NodeGraph */
  const DVec *coarse_modes; /* which the tentative interpolation takes to the level's own */
} EnergyInputs;

/* Makes P in the level's arena. One step is P = (I - 4 / (3 radius) W A) T, for the inverse W of the diagonal blocks.
   Further ones are Chebyshev's, and keep what P makes of the coarse modes. Collective. */
PetscErrorCode MinimiseEnergy(const LevelSetup *fine, const EnergyInputs *inputs, CsrMatrix *m);
