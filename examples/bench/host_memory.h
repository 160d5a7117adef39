/* The peak of this process's resident memory over a stretch of work. Sizes are in bytes, or NaN where the kernel keeps
   no peak that can be reset. */
#pragma once

/* Starts a stretch, and returns what is resident now. */
double HostMemoryStart(void);
double HostMemoryPeak(void);
