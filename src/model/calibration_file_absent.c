/* Takes the place of calibration_file.c in a build without Jansson. */
#include "calibration_file.h"
#include <stdio.h>

bool CalibrationCanWrite(const char path[], char why[], size_t size)
{
  (void)snprintf(why, size, "the calibration file '%.700s' needs Jansson, and Yoke was built without it", path);
  return false;
}

bool CalibrationWrite(const char path[], const SavedCalibration *saved, char why[], size_t size)
{
  (void)saved;
  return CalibrationCanWrite(path, why, size);
}

bool CalibrationRead(const char path[], SavedCalibration *saved, char why[], size_t size)
{
  return CalibrationWrite(path, saved, why, size);
}
