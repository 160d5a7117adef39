/* A region of interest: which of the program's rows a picture shows, and at which pixels. */
#pragma once
#include "sampler.h"
#include <petscdm.h>

/* A larger region shows every second point, or every third... */
enum { MAX_SAMPLES = 1 << 20, MAX_SAMPLES_A_SIDE = 4096 };

typedef enum { REGION_DEFAULT, REGION_ROWS, REGION_SLICE, REGION_BOX } RegionKind;

/* As the program asks for it. A negative number leaves the choice to Yoke. */
typedef struct {
  RegionKind kind;
  PetscInt first[3], end[3]; /* of a box; rows have the first of each, and a slice its place in first[0] */
  PetscInt axis, width;      /* of a slice; of rows */
  PetscInt component;
} RegionRequest;

/* Points of a grid, of which rows make one by being folded. Its planes lie side by side in the picture. It has no
   padding, so memcmp() compares two. */
typedef struct {
  int64_t first[3], count[3], step; /* along the picture's width, its height, and from plane to plane */
  int64_t tiles, width, height;     /* planes in a line, and pixels */
  /* The point at g is this rank's if own_first <= g < own_end and its row, origin + g.stride, is in [0, end). */
  int64_t own_first[3], own_end[3], stride[3], origin, end;
} Region;

/* The DM may be NULL. A request that does not fit it, or the vector, is an error on all ranks. Collective. */
PetscErrorCode RegionFind(const RegionRequest *request, DM dm, Vec vector, Region *region);

/* This rank's samples, each labelled with its pixel, counted in rows from the top. Returns their number. */
int RegionSamples(const Region *region, Sample samples[]);
