#include "host_memory.h"
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double HostMemoryPeak(void)
{
  static const char key[] = "VmHWM:";
  char line[256];
  double bytes = NAN;
  FILE *status = fopen("/proc/self/status", "r");

  if (!status) return NAN;
  while (fgets(line, sizeof line, status))
    if (strncmp(line, key, strlen(key)) == 0) bytes = 1024 * strtod(line + strlen(key), NULL);
  (void)fclose(status);
  return bytes;
}

double HostMemoryStart(void)
{
  /* Pages that the last solver freed would stay resident, and the next would use them unseen. */
  malloc_trim(0);

  /* Writing 5 lowers the peak to the present size; see proc(5). */
  FILE *control = fopen("/proc/self/clear_refs", "w");
  if (!control) return NAN;
  const int written = fputs("5", control);
  return fclose(control) == 0 && written >= 0 ? HostMemoryPeak() : NAN;
}
