/* Tells the runner whether Yoke can use a GPU here: prints "gpu" or "cpu", then Yoke's own words for the device. */
#include <yoke.h>

int main(int argc, char **argv)
{
  char name[256];
  YokeDevice device;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(YokeInitializePackage());
  PetscCall(YokeGetDeviceInUse(PETSC_COMM_WORLD, &device, name, sizeof name));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s %s\n", device == YOKE_DEVICE_GPU ? "gpu" : "cpu", name));
  PetscCall(PetscFinalize());
  return 0;
}
