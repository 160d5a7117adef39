/* Takes pictures of a field on the parts, and waits neither for the devices nor for the writer. A shot that is taken at
   one call reaches the writer at the next, or from other ranks at the one after. All of these are collective. */
#pragma once
#include "paint.h"
#include "region.h"
#include "writer.h"

/* It starts zeroed, and needs a writer. */
typedef struct {
  Writer *writer;
  Region region;
  Sampler *sampler;
  struct Roll *rolls; /* the sampler's, and then older ones of which the writer may still hold a shot */
  struct Shot *sent, *forwarded;
  int64_t shots;
} Camera;

/* Does nothing if it is so aimed already. */
PetscErrorCode CameraAim(Camera *camera, RowDistribution *distribution, const Region *region);

PetscErrorCode CameraShoot(Camera *camera, PartArrays field, ColourScale scale, const char title[]);

/* Moves the shots under way on by a step, or all the way to the writer. */
PetscErrorCode CameraWind(Camera *camera);
PetscErrorCode CameraUnload(Camera *camera);

/* Closes the writer too, with `failure` as for WriterDrain(). */
PetscErrorCode CameraClose(Camera *camera, char failure[], size_t size);
