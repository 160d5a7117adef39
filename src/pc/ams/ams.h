/* The auxiliary-space method of Hiptmair and Xu (2007), for curl curl + mass on the lowest edge elements. The errors
   that a smoother leaves are gradients and smooth fields. So the finest level is corrected from scalar spaces on the
   vertices, one for the gradients and one for each component, which each have a hierarchy of their own.

   For grad div + mass on the lowest face elements, curls take the place of the gradients (Kolev and Vassilevski, 2012).
   Their space is one of edges, with this method again. */
#pragma once
#include "mat/import/distribution.h"
#include "pc/amg/levels.h"

enum { MAX_SPACES = 4 };

typedef struct {
  Hierarchy hierarchy; /* not ready if the matrix vanishes on the space, as on the gradients with no mass term */
  SellMatrix up, down;
  DVec r, e;
} AuxiliarySpace;

/* It starts zeroed. The caller sets the first group. */
typedef struct Ams {
  Mat gradient;           /* from the vertices to the edges */
  Mat curl;               /* from the edges to the faces, if the matrix is one of faces */
  Vec length[3], area[3]; /* of the edges along each axis, and of the faces across it */
  int dimension;
  const RowDistribution *rows;
  AmgOptions options;  /* for the spaces */
  Precision precision; /* of their cycles' vectors */
  bool skips_gradients;

  RowDistribution *vertices, *edges;
  struct Ams *of_curls;
  const SellMatrix *a;
  AuxiliarySpace space[MAX_SPACES]; /* the gradients or the curls first */
  DVec residual;
} Ams;

/* Makes a hierarchy one level, which the spaces correct. */
void UseAms(Ams *ams, AmgInputs *inputs, AmgOptions *options);

/* Frees what the set-up has made. */
PetscErrorCode AmsReset(Ams *ams);
PetscErrorCode AmsView(const Ams *ams, PetscViewer viewer);
