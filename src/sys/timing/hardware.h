/* Describes a team's hardware and its measured rates, in the form that a saved calibration holds. */
#pragma once
#include "model/calibration.h"
#include "sys/team.h"

/* Sets the nodes, the ranks, the fingerprint, and all of each device but its share. Collective. */
PetscErrorCode HardwareDescribe(const Team *team, SavedCalibration *saved);

/* Fails, and says how they differ, unless the calibration from `path` was saved on the team's hardware. Collective. */
PetscErrorCode HardwareCheck(const Team *team, const SavedCalibration *saved, const char path[]);

/* Gives the team the saved rates, so that it does not measure its own. */
void HardwareUseSavedRates(Team *team, const SavedCalibration *saved);
