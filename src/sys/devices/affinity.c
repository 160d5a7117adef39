#include "affinity.h"

static int FirstNumber(const char path[])
{
  FILE *file = fopen(path, "r");
  char text[32], *end = text;
  if (!file) return -1;
  const long number = fgets(text, sizeof text, file) ? strtol(text, &end, 10) : -1;
  (void)fclose(file);
  return end == text ? -1 : (int)number;
}

static int SocketOfCore(const char root[], int core)
{
  char path[PETSC_MAX_PATH_LEN];
  (void)snprintf(path, sizeof path, "%s/devices/system/cpu/cpu%d/topology/physical_package_id", root, core);
  return FirstNumber(path);
}

int SocketOfCores(const char root[], const Cores *cores)
{
  int socket = -1;
  for (int core = 0; core < MAX_CORES; core++) {
    if (!cores->has[core]) continue;
    const int own = SocketOfCore(root, core);
    if (own < 0 || (socket >= 0 && own != socket)) return -1;
    socket = own;
  }
  return socket;
}

/* Where the firmware does not say, Linux lists all cores for every card. Then they are all alike, which is right. */
int SocketOfCard(const char root[], const char address[])
{
  char path[PETSC_MAX_PATH_LEN];
  (void)snprintf(path, sizeof path, "%s/bus/pci/devices/%s/local_cpulist", root, address);
  return SocketOfCore(root, FirstNumber(path));
}
