#define _POSIX_C_SOURCE 200809L
#include "cgroup.h"
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { NAME_SIZE = 64, TEXT_SIZE = 4096, DECIMAL = 10 };

/* A group's folder, whose first `top` characters name the top of its hierarchy. */
typedef struct {
  char path[PATH_MAX];
  size_t top;
} Folder;

static bool Lists(char *names, const char name[])
{
  char *rest = NULL;
  for (const char *item = strtok_r(names, ",", &rest); item; item = strtok_r(NULL, ",", &rest))
    if (strcmp(item, name) == 0) return true;
  return false;
}

static Folder MakeFolder(const char mount[], const char hierarchy[], const char group[])
{
  Folder folder;
  (void)snprintf(folder.path, sizeof folder.path, "%s/%s", mount, hierarchy);
  folder.top = strlen(folder.path);
  (void)snprintf(folder.path + folder.top, sizeof folder.path - folder.top, "%s", strcmp(group, "/") ? group : "");
  return folder;
}

/* A line is "3:cpu,cpuacct:/group" in version 1. A controller that has no such line is in version 2's, "0::/group". */
static Folder FindGroup(Cgroups cgroups, const char controller[])
{
  Folder folder = MakeFolder(cgroups.mount, "", "/");
  FILE *file = fopen(cgroups.membership, "r");
  char line[PATH_MAX];
  if (!file) return folder;
  while (fgets(line, sizeof line, file)) {
    char *names = strchr(line, ':'), *group = names ? strchr(names + 1, ':') : NULL;
    if (!group) continue;
    names++;
    *group++ = '\0';
    group[strcspn(group, "\n")] = '\0';
    if (!*names) folder = MakeFolder(cgroups.mount, "", group);
    if (!Lists(names, controller)) continue;
    folder = MakeFolder(cgroups.mount, controller, group);
    break;
  }
  (void)fclose(file);
  return folder;
}

/* A container may see its own group at the top, with none of the folders that its name implies. */
static bool GoUp(Folder *folder)
{
  char *slash = strrchr(folder->path + folder->top, '/');
  if (slash) *slash = '\0';
  return slash != NULL;
}

static bool ReadLine(const Folder *folder, const char name[], char text[TEXT_SIZE])
{
  char path[PATH_MAX + NAME_SIZE];
  (void)snprintf(path, sizeof path, "%s/%s", folder->path, name);
  FILE *file = fopen(path, "r");
  if (!file) return false;
  const bool has_line = fgets(text, TEXT_SIZE, file) != NULL;
  (void)fclose(file);
  return has_line;
}

/* The time that the group may take in each period, over the period. With no limit the time is "max", or -1. */
static double QuotaOf(const Folder *folder)
{
  char text[TEXT_SIZE], *rest = NULL;
  double time = 0, period = 0;
  if (ReadLine(folder, "cpu.max", text)) {
    time = strtod(text, &rest);
    period = strtod(rest, NULL);
  } else if (ReadLine(folder, "cpu.cfs_quota_us", text)) {
    time = strtod(text, NULL);
    if (ReadLine(folder, "cpu.cfs_period_us", text)) period = strtod(text, NULL);
  }
  return time > 0 && period > 0 ? time / period : 0;
}

void CgroupQuotas(Cgroups cgroups, Quota quota[MAX_QUOTAS])
{
  Folder folder = FindGroup(cgroups, "cpu");
  int count = 0;
  memset(quota, 0, MAX_QUOTAS * sizeof *quota);
  do {
    const double cores = QuotaOf(&folder);
    struct stat status;
    if (cores > 0 && stat(folder.path, &status) == 0) quota[count++] = (Quota){status.st_ino, cores};
  } while (count < MAX_QUOTAS && GoUp(&folder));
}

/* As in "0-15,32-47,60". */
static int CountListed(char *list)
{
  char *rest = NULL;
  long count = 0;
  for (char *range = strtok_r(list, ",\n", &rest); range; range = strtok_r(NULL, ",\n", &rest)) {
    const long first = strtol(range, &range, DECIMAL), last = *range == '-' ? strtol(range + 1, NULL, DECIMAL) : first;
    count += last - first + 1;
  }
  return (int)count;
}

int CgroupCores(Cgroups cgroups)
{
  Folder folder = FindGroup(cgroups, "cpuset");
  char text[TEXT_SIZE];
  do {
    if (ReadLine(&folder, "cpuset.cpus.effective", text) || ReadLine(&folder, "cpuset.effective_cpus", text))
      return CountListed(text);
  } while (GoUp(&folder));
  return 0;
}
