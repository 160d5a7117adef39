/* What Linux's control groups, of version 1 or 2, allow this process of the processors. */
#pragma once
#include <stdint.h>

typedef struct {
  const char *membership, *mount;
} Cgroups;

#define SYSTEM_CGROUPS ((Cgroups){"/proc/self/cgroup", "/sys/fs/cgroup"})

enum { MAX_QUOTAS = 8 };

/* The processes in a group, and in those below it, together get the time of so many cores. */
typedef struct {
  uint64_t group; /* the same for all of them */
  double cores;   /* 0 past the last quota */
} Quota;

/* Lists the quotas of this process's group and of the groups above it. */
void CgroupQuotas(Cgroups cgroups, Quota quota[MAX_QUOTAS]);

/* The number of cores in its cpuset, or 0 if it has none. */
int CgroupCores(Cgroups cgroups);
