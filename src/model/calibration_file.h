/* Reads and writes a calibration as JSON, in the format of docs/planner.md. A call that fails says why. */
#pragma once
#include "calibration.h"
#include <stddef.h>

/* Files of every earlier version must stay readable. */
enum { CALIBRATION_VERSION = 2 };

bool CalibrationCanWrite(const char path[], char why[], size_t size);
bool CalibrationWrite(const char path[], const SavedCalibration *saved, char why[], size_t size);

/* A calibration that this accepts is within the bounds of all the arrays, and has no number that is negative or not
 * finite. */
bool CalibrationRead(const char path[], SavedCalibration *saved, char why[], size_t size);
