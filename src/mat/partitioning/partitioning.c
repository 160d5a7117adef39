/* MATPARTITIONINGYOKE: PETSc's interface, options and calls around portfolio.c. */
#include "partitioning.h"
#include "portfolio.h"
#include "sys/options.h"
#include "sys/petsc_releases.h"
#include "speeds.h"
#include "whole_graph.h"
#include <petsc/private/matimpl.h>

/* A move costs about a step's work, and lasts for about ten steps. */
#define DEFAULT_IMBALANCE 0.01
#define DEFAULT_MOVE_COST 0.1

typedef struct {
  PetscReal imbalance, move_cost, edge_cost; /* the last may be PETSC_DECIDE */
  PetscBool repartition;
  VertexData vertices;

  /* These describe the last partition; `speed` is NULL if there is none. */
  double *speed, edge_cost_used;
  PetscInt parts;
  const char *speeds_from;
  PortfolioResult outcome;
} Partitioner;

static PetscErrorCode TakePartWeights(MatPartitioning part, double speed[])
{
  bool valid = true, any = false;

  PetscFunctionBegin;
  for (PetscInt p = 0; part->part_weights && p < part->n; p++) {
    speed[p] = part->part_weights[p];
    valid &= isfinite(speed[p]) && speed[p] >= 0;
    any |= speed[p] > 0;
  }
  PetscCall(AllTrue(PetscObjectComm((PetscObject)part), valid && any, &valid));
  CHECK_RANGE(part, valid, "Part weights must be given on all ranks, finite, not negative and not all 0");
  PetscFunctionReturn(0);
}

/* The parts are dealt to the ranks in runs of `each`. */
static PetscErrorCode ConsultModel(MatPartitioning part, PetscInt each, double speed[], double *rows_per_ghost)
{
  Team *team = NULL;

  PetscFunctionBegin;
  PetscCall(TeamJoin(PetscObjectComm((PetscObject)part), &team));
  const PetscErrorCode error = RankSpeeds(team, speed, rows_per_ghost);
  PetscCall(TeamRelease(&team));
  PetscCall(error);
  for (PetscInt p = part->n - 1; p > 0; p--) speed[p] = speed[p / each];
  PetscFunctionReturn(0);
}

static PetscErrorCode FindSpeeds(MatPartitioning part)
{
  Partitioner *data = part->data;
  double rows_per_ghost = 0;
  PetscMPIInt ranks;
  bool none_given;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)part), &ranks));
  PetscCall(AllTrue(PetscObjectComm((PetscObject)part), !part->part_weights, &none_given));
  PetscCall(PetscMalloc1(part->n, &data->speed));
  for (PetscInt p = 0; p < part->n; p++) data->speed[p] = 1;
  const bool modelled = none_given && ranks > 1 && part->n % ranks == 0;
  if (!none_given) PetscCall(TakePartWeights(part, data->speed));
  if (modelled) PetscCall(ConsultModel(part, part->n / ranks, data->speed, &rows_per_ghost));
  data->parts = part->n;
  data->speeds_from = modelled ? "from the cost model" : none_given ? "equal" : "given";
  data->edge_cost_used = data->edge_cost >= 0 ? data->edge_cost : fmax(rows_per_ghost, 1);
  PetscFunctionReturn(0);
}

/* Returns false if there is not enough memory. */
static bool Choose(Partitioner *data, const WholeGraph *whole, int piece[])
{
  Graph graph;
  if (!GraphCreate(whole->vertices, whole->start, whole->neighbour, whole->edge, &graph)) return false;
  for (int v = 0; whole->weight && v < whole->vertices; v++)
    if (whole->weight[v] > 0) graph.weight = whole->weight;
  const PartitionProblem problem = {.graph = &graph,
                                    .parts = (int)data->parts,
                                    .speed = data->speed,
                                    .dimensions = whole->dimensions,
                                    .coordinate = whole->coordinate,
                                    .previous = whole->previous,
                                    .tolerance = data->imbalance,
                                    .edge_cost = data->edge_cost_used,
                                    .move_cost = data->move_cost};
  const bool done = ChoosePartition(&problem, piece, &data->outcome);
  GraphDestroy(&graph);
  return done;
}

static PetscErrorCode PartitionWhole(MatPartitioning part, const WholeGraph *whole, IS *result)
{
  MPI_Comm comm = PetscObjectComm((PetscObject)part);
  Partitioner *data = part->data;
  bool done;

  PetscFunctionBegin;
  PetscCall(FindSpeeds(part));
  int *piece = malloc((whole->vertices + (size_t)1) * sizeof *piece);
  PetscErrorCode error = AllTrue(comm, piece && Choose(data, whole, piece), &done);
  if (!error && done) error = WholeGraphScatter(part, piece, result);
  free(piece);
  PetscCall(error);
  PetscCheck(done, comm, PETSC_ERR_MEM, "Rank 0 has not enough memory to partition the graph, or METIS has failed");
  PetscCallMPI(MPI_Bcast(&data->outcome, sizeof data->outcome, MPI_BYTE, 0, comm));
  PetscFunctionReturn(0);
}

static PetscErrorCode Partition(MatPartitioning part, IS previous, IS *result)
{
  Partitioner *data = part->data;
  VertexData vertices = data->vertices;
  WholeGraph whole;

  PetscFunctionBegin;
  vertices.previous = previous;
  PetscCall(PetscFree(data->speed));
  PetscErrorCode error = WholeGraphGather(part, &vertices, &whole);
  if (!error) error = PartitionWhole(part, &whole, result);
  PetscCall(WholeGraphDestroy(&whole));
  if (error) PetscCall(PetscFree(data->speed));
  PetscCall(error);
  PetscFunctionReturn(0);
}

static PetscErrorCode MatPartitioningApply_Yoke(MatPartitioning part, IS *result)
{
  const Partitioner *data = part->data;
  PetscMPIInt rank, ranks;
  IS owners = NULL;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)part), &rank));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)part), &ranks));
  if (!data->vertices.previous && data->repartition && part->n == ranks)
    PetscCall(ISCreateStride(PETSC_COMM_SELF, part->adj->rmap->n, rank, 0, &owners));
  const PetscErrorCode error = Partition(part, owners ? owners : data->vertices.previous, result);
  PetscCall(ISDestroy(&owners));
  PetscCall(error);
  PetscFunctionReturn(0);
}

static PetscErrorCode MatPartitioningImprove_Yoke(MatPartitioning part, IS *partitioning)
{
  IS better = NULL;

  PetscFunctionBegin;
  CHECK_RANGE(part, *partitioning, "There is no partition to improve");
  PetscCall(Partition(part, *partitioning, &better));
  PetscCall(ISDestroy(partitioning));
  *partitioning = better;
  PetscFunctionReturn(0);
}

/* NULL for another type. */
static Partitioner *DataOf(MatPartitioning part)
{
  return part && part->ops->apply == MatPartitioningApply_Yoke ? part->data : NULL;
}

PetscErrorCode MatPartitioningYokeSetImbalance(MatPartitioning part, PetscReal imbalance)
{
  PetscFunctionBegin;
  if (!DataOf(part)) PetscFunctionReturn(0);
  if (LeavesChoice(imbalance)) imbalance = DEFAULT_IMBALANCE;
  CHECK_RANGE(part, imbalance >= 0 && imbalance <= 1, "The imbalance must be from 0 to 1, not %g", imbalance);
  DataOf(part)->imbalance = imbalance;
  PetscFunctionReturn(0);
}

static PetscErrorCode SetCost(MatPartitioning part, PetscReal cost, PetscReal usual, PetscReal *setting)
{
  PetscFunctionBegin;
  CHECK_RANGE(part, LeavesChoice(cost) || (cost >= 0 && isfinite(cost)),
              "A cost must be finite and not negative, unlike %g", cost);
  *setting = LeavesChoice(cost) ? usual : cost;
  PetscFunctionReturn(0);
}

PetscErrorCode MatPartitioningYokeSetEdgeCost(MatPartitioning part, PetscReal cost)
{
  return DataOf(part) ? SetCost(part, cost, PETSC_DECIDE, &DataOf(part)->edge_cost) : 0;
}

PetscErrorCode MatPartitioningYokeSetMoveCost(MatPartitioning part, PetscReal cost)
{
  return DataOf(part) ? SetCost(part, cost, DEFAULT_MOVE_COST, &DataOf(part)->move_cost) : 0;
}

PetscErrorCode MatPartitioningYokeSetRepartition(MatPartitioning part, PetscBool repartition)
{
  PetscFunctionBegin;
  if (DataOf(part)) DataOf(part)->repartition = repartition;
  PetscFunctionReturn(0);
}

PetscErrorCode MatPartitioningYokeSetPrevious(MatPartitioning part, IS previous)
{
  PetscFunctionBegin;
  if (!DataOf(part)) PetscFunctionReturn(0);
  PetscCall(PetscObjectReference((PetscObject)previous));
  PetscCall(ISDestroy(&DataOf(part)->vertices.previous));
  DataOf(part)->vertices.previous = previous;
  PetscFunctionReturn(0);
}

PetscErrorCode MatPartitioningYokeSetCoordinates(MatPartitioning part, PetscInt dimension, PetscInt vertices,
                                                 const PetscReal coordinates[])
{
  PetscFunctionBegin;
  if (!DataOf(part)) PetscFunctionReturn(0);
  VertexData *own = &DataOf(part)->vertices;
  PetscCheck(dimension >= 0 && dimension <= 3 && vertices >= 0 && (coordinates || !dimension || !vertices),
             PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "Coordinates need 0 to 3 dimensions, a count and an array");
  const size_t count = (size_t)dimension * vertices;
  own->dimensions = own->placed = 0;
  PetscCall(PetscFree(own->coordinate));
  PetscCall(PetscMalloc1(count, &own->coordinate));
  if (count) PetscCall(PetscArraycpy(own->coordinate, coordinates, count));
  own->dimensions = dimension;
  own->placed = vertices;
  PetscFunctionReturn(0);
}

PetscErrorCode MatPartitioningYokeGetQuality(MatPartitioning part, PetscReal *imbalance, PetscReal *cut,
                                             PetscReal *moved)
{
  const Partitioner *data = DataOf(part);

  PetscFunctionBegin;
  PetscCheck(data && data->speed, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "This needs a MatPartitioning of type yoke that has been applied");
  const Score *score = &data->outcome.score[data->outcome.winner];
  if (imbalance) *imbalance = score->imbalance;
  if (cut) *cut = score->cut;
  if (moved) *moved = score->moved;
  PetscFunctionReturn(0);
}

static PetscErrorCode MatPartitioningSetFromOptions_Yoke(MatPartitioning part, OptionItems PetscOptionsObject)
{
  Partitioner *data = part->data;
  PetscReal imbalance = data->imbalance, edge = data->edge_cost, move = data->move_cost;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Yoke's partitioner");
  PetscCall(PetscOptionsReal("-mat_partitioning_yoke_imbalance", "The fraction by which a part may exceed its share",
                             "MatPartitioningYokeSetImbalance", imbalance, &imbalance, NULL));
  PetscCall(PetscOptionsReal("-mat_partitioning_yoke_edge_cost",
                             "A unit of cut, in units of vertex weight; -1 lets Yoke choose",
                             "MatPartitioningYokeSetEdgeCost", edge, &edge, NULL));
  PetscCall(PetscOptionsReal("-mat_partitioning_yoke_move_cost",
                             "Moving a vertex, as a fraction of a step's work on it", "MatPartitioningYokeSetMoveCost",
                             move, &move, NULL));
  PetscCall(PetscOptionsBool("-mat_partitioning_yoke_repartition", "Take the rows' owners as the previous partition",
                             "MatPartitioningYokeSetRepartition", data->repartition, &data->repartition, NULL));
  PetscOptionsHeadEnd();
  PetscCall(MatPartitioningYokeSetImbalance(part, imbalance));
  PetscCall(MatPartitioningYokeSetEdgeCost(part, edge));
  PetscCall(MatPartitioningYokeSetMoveCost(part, move));
  PetscFunctionReturn(0);
}

static PetscErrorCode ViewShares(const Partitioner *data, PetscViewer viewer)
{
  enum { SHOWN = 16 };
  char text[16 * SHOWN] = "";
  double total = 0;

  PetscFunctionBegin;
  for (PetscInt p = 0; p < data->parts; p++) total += data->speed[p];
  for (PetscInt p = 0; p < PetscMin(data->parts, SHOWN); p++)
    (void)snprintf(text + strlen(text), sizeof text - strlen(text), " %.3g", data->speed[p] / total);
  PetscCall(PetscViewerASCIIPrintf(viewer, "part weights, %s:%s%s\n", data->speeds_from, text,
                                   data->parts > SHOWN ? " ..." : ""));
  PetscFunctionReturn(0);
}

static PetscErrorCode MatPartitioningView_Yoke(MatPartitioning part, PetscViewer viewer)
{
  static const char *const names[METHODS] = {"METIS k-way", "METIS recursive", "coordinates", "ranges", "previous"};
  const Partitioner *data = part->data;
  PetscBool ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(0);
  PetscCall(PetscViewerASCIIPrintf(viewer, "imbalance allowed: %g, move cost: %g, edge cost: %g\n", data->imbalance,
                                   data->move_cost, data->speed ? data->edge_cost_used : data->edge_cost));
  if (!data->speed) PetscFunctionReturn(0);
  PetscCall(ViewShares(data, viewer));
  for (Method m = 0; m < METHODS; m++) {
    const Score *s = &data->outcome.score[m];
    if (s->time == 0) continue;
    PetscCall(PetscViewerASCIIPrintf(viewer, "%-15s imbalance %.4f, cut %g, moved %.4f, step over ideal %.4f%s\n",
                                     names[m], s->imbalance, s->cut, s->moved, s->time,
                                     m == data->outcome.winner ? ", kept" : ""));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode MatPartitioningDestroy_Yoke(MatPartitioning part)
{
  Partitioner *data = part->data;

  PetscFunctionBegin;
  PetscCall(ISDestroy(&data->vertices.previous));
  PetscCall(PetscFree(data->vertices.coordinate));
  PetscCall(PetscFree(data->speed));
  PetscCall(PetscFree(part->data));
  PetscFunctionReturn(0);
}

PetscErrorCode MatPartitioningCreate_Yoke(MatPartitioning part)
{
  Partitioner *data;

  PetscFunctionBegin;
  PetscCall(PetscNew(&data));
  *data = (Partitioner){.imbalance = DEFAULT_IMBALANCE,
                        .move_cost = DEFAULT_MOVE_COST,
                        .edge_cost = PETSC_DECIDE,
                        .repartition = PETSC_TRUE};
  part->data = data;
  part->ops->apply = MatPartitioningApply_Yoke;
  part->ops->improve = MatPartitioningImprove_Yoke;
  part->ops->setfromoptions = MatPartitioningSetFromOptions_Yoke;
  part->ops->view = MatPartitioningView_Yoke;
  part->ops->destroy = MatPartitioningDestroy_Yoke;
  PetscFunctionReturn(0);
}
