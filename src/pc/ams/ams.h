/* The auxiliary-space method of Hiptmair and Xu (2007), for curl curl + mass on the lowest edge elements. The errors
   that a smoother leaves are gradients and smooth fields. So the finest level is corrected from scalar spaces on the
   vertices, one for the gradients and one for each component, which each have a hierarchy of their own. */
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
typedef struct {
  Mat gradient;  /* from the vertices to the edges */
  Vec length[3]; /* of the edges along each axis */
  int dimension;
  const RowDistribution *edges;
  AmgOptions options;  /* for the spaces */
  Precision precision; /* of their cycles' vectors */

  RowDistribution *vertices;
  const SellMatrix *a;
  AuxiliarySpace space[MAX_SPACES]; /* the gradients first */
  DVec residual;
} Ams;

Correction CorrectionByAms(Ams *ams);

/* Frees what the set-up has made. */
PetscErrorCode AmsReset(Ams *ams);
PetscErrorCode AmsView(const Ams *ams, PetscViewer viewer);
