#include "interpolations.h"
#include "data.h"
#include <petscdmda.h>

/* Whether a grid that was not made by refinement can be coarsened all the same, with each rank keeping points enough
   for its stencil and its interpolation. */
static PetscErrorCode GridCoarsens(DM dm, bool *coarsens)
{
  PetscInt dimension, points[3], ranks[3], factor[3], width;
  DMDAInterpolationType type;
  DMBoundaryType boundary[3];
  PetscBool is_grid;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMDA, &is_grid));
  *coarsens = is_grid;
  if (!is_grid) PetscFunctionReturn(0);
  PetscCall(DMDAGetInfo(dm, &dimension, &points[0], &points[1], &points[2], &ranks[0], &ranks[1], &ranks[2], NULL,
                        &width, &boundary[0], &boundary[1], &boundary[2], NULL));
  PetscCall(DMDAGetRefinementFactor(dm, &factor[0], &factor[1], &factor[2]));
  PetscCall(DMDAGetInterpolationType(dm, &type));
  for (int d = 0; d < PetscMin(dimension, 3); d++) {
    const PetscInt cells = points[d] - (boundary[d] == DM_BOUNDARY_PERIODIC || type == DMDA_Q0 ? 0 : 1);
    if (factor[d] != 2 || cells % 2 || cells / 2 < 2 * ranks[d] * PetscMax(width, 1)) *coarsens = false;
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode TakeFromDM(PC pc, int most, int *count, Mat interpolation[])
{
  MPI_Comm comm = PetscObjectComm((PetscObject)pc);
  PetscInt refinements;
  DM fine = pc->dm, coarse;

  PetscFunctionBegin;
  PetscCheck(fine, comm, PETSC_ERR_ARG_WRONGSTATE,
             "-pc_yokemg_hierarchy dm needs a DM, and this program gives its solver none");
  PetscCall(DMGetRefineLevel(fine, &refinements));
  PetscCall(PetscObjectReference((PetscObject)fine));
  while (*count < most) {
    bool coarsens = *count < refinements;
    if (!coarsens) PetscCall(GridCoarsens(fine, &coarsens));
    if (!coarsens) break;
    PetscCall(DMCoarsen(fine, MPI_COMM_NULL, &coarse));
    PetscCall(DMCreateInterpolation(coarse, fine, &interpolation[*count], NULL));
    ++*count;
    PetscCall(DMDestroy(&fine));
    fine = coarse;
  }
  PetscCall(DMDestroy(&fine));
  PetscFunctionReturn(0);
}

/* The peer takes its own options under the PC's prefix, but not -pc_type. */
static PetscErrorCode SetUpPeer(PC pc, PCType type, PC peer)
{
  Coordinates *c = &((PC_YokeMG *)pc->data)->coordinates;
  MatNullSpace modes;

  PetscFunctionBegin;
  PetscCall(PetscObjectSetOptions((PetscObject)peer, ((PetscObject)pc)->options));
  PetscCall(PCSetOptionsPrefix(peer, ((PetscObject)pc)->prefix));
  PetscCall(PCSetOriginalType(peer, type));
  PetscCall(PCSetOperators(peer, pc->pmat, pc->pmat));
  PetscObjectOptionsBegin((PetscObject)peer);
  PetscCall(peer->ops->setfromoptions(peer, PetscOptionsObject));
  PetscOptionsEnd();
  PetscCall(MatGetNearNullSpace(pc->pmat, &modes));
  if (c->dimension && !modes) PetscCall(PCSetCoordinates(peer, c->dimension, c->points, c->position));
  PetscCall(PCSetUp(peer));
  PetscFunctionReturn(0);
}

/* PETSc lists them from the coarsest. */
static PetscErrorCode TakeFromPeer(PC pc, PCType type, int most, int *count, Mat interpolation[])
{
  PetscInt levels = 0;
  Mat *all = NULL;
  PC peer;

  PetscFunctionBegin;
  PetscCall(PCCreate(PetscObjectComm((PetscObject)pc), &peer));
  PetscErrorCode error = SetUpPeer(pc, type, peer);
  if (!error) error = PCGetInterpolations(peer, &levels, &all);
  for (PetscInt k = levels - 2; k >= 0; k--) {
    if (*count < most) interpolation[(*count)++] = all[k];
    else PetscCall(MatDestroy(&all[k]));
  }
  PetscCall(PetscFree(all));
  PetscCall(PCDestroy(&peer));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode FindInterpolations(PC pc, int *count, Mat interpolation[MAX_LEVELS])
{
  const MultigridOptions *options = &((PC_YokeMG *)pc->data)->options;
  const int most = (int)options->max_levels - 1;
  PetscInt rows;

  PetscFunctionBegin;
  PetscCall(MatGetSize(pc->pmat, &rows, NULL));
  if (options->hierarchy == PC_YOKEMG_HIERARCHY_DM) PetscCall(TakeFromDM(pc, most, count, interpolation));
  else if (rows > MAX_DENSE_ROWS)
    PetscCall(TakeFromPeer(pc, options->hierarchy == PC_YOKEMG_HIERARCHY_GAMG ? PCGAMG : PCHYPRE, most, count,
                           interpolation));
  PetscFunctionReturn(0);
}
