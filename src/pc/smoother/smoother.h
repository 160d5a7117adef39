/* Smoothers that stand alone, in double, on a DeviceMat's matrix. All of these are collective. */
#pragma once
#include "mat/import/device_mat.h"
#include "vec/vector.h"

typedef enum { JACOBI, CHEBYSHEV, GAUSS_SEIDEL } Relaxation;

typedef struct {
  Relaxation relaxation;
  bool by_nodes;
  int sweeps; /* Chebyshev's degree */
} Smoothing;

/* Starts zeroed. */
typedef struct {
  Arena *arena;
  DeviceMat *device_mat; /* Gauss-Seidel is one of its readers for as long as the arena is open */
  int64_t version;       /* the DeviceMat's, at the set-up */
  Smoothing smoothing;
  int block;
  PartArrays weight;
  int colours, *colour_start[MAX_PARTS]; /* on the host; some of a part's colours may be empty */
  PartArrays nodes;                      /* colour by colour */
  CsrMatrix transposed;                  /* with a halo once it has been asked for */
  SellMatrix transposed_product;
  Checksum seal, transposed_seal;
  PartArrays b, x, r, d;
  double not_finite, singular; /* nodes; with any of either it cannot be applied */
} Smoother;

PetscErrorCode SmootherSetUp(Smoother *s, DeviceMat *device_mat, const Smoothing *smoothing);
PetscErrorCode SmootherReset(Smoother *s);

/* Brings x nearer to the solution of A x = b. The transpose always starts from zero. */
PetscErrorCode SmootherApply(const Smoother *s, bool from_zero);
PetscErrorCode SmootherApplyTranspose(Smoother *s);

/* Whether this rank's parts still have what the set-up made. It does not communicate. */
bool SmootherIsIntact(const Smoother *s);
