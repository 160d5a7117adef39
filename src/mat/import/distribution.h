/* Where a program's rows lie on a team. Each rank cuts its rows into pieces, one for each device that it uses. The
   parts number the rows anew, piece after piece, and vectors come back in the program's own order. */
#pragma once
#include "aij.h"
#include "sys/comm/staging.h"
#include "vec/layout.h"

/* What a solver asks of a distribution. */
typedef struct {
  double cpu_share; /* negative for the model's choice */
  Model model;
  bool multigrid;
  bool cpu_may_help; /* otherwise the model gives the CPU only rows that fit no accelerator */
  double spent;      /* seconds that the solver has iterated so far */
} SplitOptions;

/* The shares of the rows, by device; see DeviceOfPart(). */
typedef struct {
  SplitOptions options;
  double share[MAX_DEVICES], most[MAX_DEVICES];
  bool modelled;       /* whether the shares are other than equal ones for the accelerators */
  double repaid_after; /* the seconds of iterations that would repay a quicker split, or 0 if none is in sight */
} Split;

/* The order of the rows within each part, if that is not the one in which they arrive; see reorder.h. */
typedef struct {
  bool is_chosen, is_used, by_cluster, by_length;
  Arena *arena;
  PartArrays source, target; /* where each row arrives, and where each that arrives goes */
  PartArrays buffer;         /* for a vector in the order of arrival */
} Reordering;

typedef struct {
  Team *team;
  Arena *arena;
  Split split;
  Layout *layout;
  int rows;             /* this rank's */
  int declared_block;   /* the Mat's; the layout may have nodes that were found in it */
  TransferPlan pieces;  /* of rows */
  int first[MAX_PARTS]; /* where each piece begins in `order` */
  int *order;           /* the rank's rows, if METIS has sorted them; see DistributedRow() */
  Reordering reordering;
  int references;
} RowDistribution;

static inline int DistributedRow(const RowDistribution *distribution, int k)
{
  return distribution->order ? distribution->order[k] : k;
}

/* Whether the pieces are this rank's own parts, each a plain range; and whether those with rows are also all GPUs. */
static inline bool DistributionIsDirect(const RowDistribution *distribution)
{
  return distribution->team->node_ranks == 1 && !distribution->order;
}

static inline bool DistributionIsOnOwnGPUs(const RowDistribution *distribution)
{
  const Team *team = distribution->team;
  return DistributionIsDirect(distribution) && team->executor[0]->is_gpu &&
         !distribution->layout->count[team->count - 1];
}

/* Whether the parts can take ranges of a lone rank's arrays as they are. */
static inline bool DistributionIsInRanges(const RowDistribution *distribution)
{
  return distribution->team->ranks == 1 && !distribution->order && sizeof(PetscInt) == sizeof(int);
}

/* The pattern, which may be NULL, lets it keep neighbours together. The team must outlive it. Collective. */
PetscErrorCode DistributionCreate(Team *team, PetscInt rows, int block, const Aij *pattern, const Split *split,
                                  RowDistribution **created);

/* Makes *held refer to the distribution, which may be NULL, and lets go of the one before. */
PetscErrorCode DistributionHold(RowDistribution *distribution, RowDistribution **held);

/* Collective. The distribution may be NULL. */
PetscErrorCode DistributionFits(const RowDistribution *distribution, const Team *team, Mat mat, bool *fits);
PetscErrorCode DistributionsEqual(const RowDistribution *a, const RowDistribution *b, bool *equal);

/* The parts for which this rank has a piece, with no counts yet. */
TransferPlan PiecesOf(const Team *team);

/* These copy between the program's vectors and the parts' arrays of doubles. Collective. */
PetscErrorCode ImportVec(const RowDistribution *distribution, Vec from, PartArrays to);
PetscErrorCode ExportVec(const RowDistribution *distribution, PartArrays from, Vec to);
PetscErrorCode ExportArray(const RowDistribution *distribution, PartArrays arrays, bool on_gpu, double to[]);

/* Whether a Vec is being copied now. That takes all the rank's cores, in lockstep, so other threads should leave them
   alone. Any thread may ask. */
bool VectorIsMoving(void);

PetscErrorCode DistributionView(const RowDistribution *distribution, PetscViewer viewer);
