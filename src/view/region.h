/* A region of interest: which of the program's rows a picture shows, and at which pixels. */
#pragma once
#include <petscdm.h>

/* A region beyond these limits shows every second point, or every third, and so on. */
enum { MAX_SAMPLES = 1 << 20, MAX_SAMPLES_A_SIDE = 4096 };

typedef enum { REGION_DEFAULT, REGION_ROWS, REGION_SLICE, REGION_BOX } RegionKind;

/* This is a region as the program asks for it. A negative number leaves the choice to Yoke. */
typedef struct {
  RegionKind kind;
  PetscInt first[3], end[3]; /* of a box; rows have the first of each, and a slice its place in first[0] */
  PetscInt axis, width;      /* of a slice; of rows */
  PetscInt component;
} RegionRequest;

/* A region is a box of grid points, whose planes lie side by side in the picture. A range of rows is folded into one
   plane. The struct has no padding, so memcmp() compares two. */
typedef struct {
  int64_t first[3], count[3], step; /* along the picture's width, its height, and from plane to plane */
  int64_t tiles, width, height;     /* planes in a line, and pixels */
  /* The point at g is this rank's if own_first <= g < own_end and its row, origin + g.stride, is in [0, end). */
  int64_t own_first[3], own_end[3], stride[3], origin, end;
} Region;

/* The DM may be NULL. A request that does not fit it, or the vector, is an error on all ranks. Collective. */
PetscErrorCode RegionFind(const RegionRequest *request, DM dm, Vec vector, Region *region);

typedef struct {
  int row;   /* on this rank, in the program's order */
  int pixel; /* counted in lines from the top */
} Sample;

/* Lists this rank's samples, and returns their number. */
int RegionSamples(const Region *region, Sample samples[]);
