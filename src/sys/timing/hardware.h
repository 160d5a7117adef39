/* A team's hardware and plain rates, as a saved calibration holds them. */
#pragma once
#include "model/calibration.h"
#include "sys/team.h"

/* Sets the nodes, the ranks, the fingerprint, and all of each device but its share. Collective. */
PetscErrorCode DescribeHardware(const Team *team, SavedCalibration *saved);

/* Says how the hardware of `saved` differs from that of `here`, or returns false. */
bool HardwareDiffers(const SavedCalibration *saved, const SavedCalibration *here, char how[], size_t size);

/* The team takes the saved rates for measured ones. */
void AdoptRates(Team *team, const SavedCalibration *saved);
