#include "whole_graph.h"
#include "sys/team.h"
#include <petsc/private/matimpl.h>

/* Both ends of each edge, and three coordinates for each vertex, must be countable in an int. */
enum { MAX_VERTICES = 1 << 29, MAX_EDGES = (1 << 30) - 1 };

static MPI_Comm CommOf(MatPartitioning part) { return PetscObjectComm((PetscObject)part); }

/* Turns a complaint on some rank into an error on all. */
static PetscErrorCode Complain(MatPartitioning part, const char complaint[])
{
  char message[DESCRIPTION_SIZE] = "";
  if (complaint) (void)snprintf(message, sizeof message, "%s", complaint);
  return ShareError(CommOf(part), complaint ? PETSC_ERR_ARG_WRONG : 0, message);
}

/* What the ranks have between them. One with no vertices may well have given no arrays. */
typedef struct {
  PetscInt weights, previous, dimensions, most_parts, minus_least_parts, edge_weights;
} Given;

static const char *ShapeError(MatPartitioning part, const VertexData *data, const Given *all, PetscInt previous)
{
  const PetscInt rows = part->adj->rmap->n;
  if (part->adj->rmap->N != part->adj->cmap->N) return "the adjacency matrix is not square";
  if (part->adj->rmap->N > MAX_VERTICES) return "the graph has over 2^29 vertices";
  if (!part->adj->ops->getrow) return "the adjacency matrix does not give out its rows; use MPIAdj or AIJ";
  if (part->n < 1 || part->n > 1 << 24) return "the number of parts must be from 1 to 2^24";
  if (all->most_parts != -all->minus_least_parts) return "the ranks ask for different numbers of parts";
  if (part->ncon > 1) return "a vertex may have only one weight";
  if (!rows) return NULL;
  if (all->weights && !part->vertex_weights) return "only some ranks have given vertex weights";
  if (all->previous && previous != rows) return "the previous partition needs one entry for each local vertex";
  if (all->dimensions && (data->dimensions != all->dimensions || data->placed != rows))
    return "the coordinates need one point for each local vertex, in the same dimension on all ranks";
  return NULL;
}

static PetscErrorCode CheckShape(MatPartitioning part, const VertexData *data, Given *all)
{
  PetscInt previous = 0;
  PetscMPIInt likeness;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_compare(CommOf(part), PetscObjectComm((PetscObject)part->adj), &likeness));
  PetscCheck(likeness == MPI_IDENT || likeness == MPI_CONGRUENT, CommOf(part), PETSC_ERR_ARG_NOTSAMECOMM,
             "The MatPartitioning and its adjacency matrix must have the same communicator");
  if (data->previous) PetscCall(ISGetLocalSize(data->previous, &previous));
  *all = (Given){!!part->vertex_weights, !!data->previous, data->dimensions, part->n, -part->n, part->use_edge_weights};
  COLLECT(MPI_Iallreduce, MPI_IN_PLACE, all, sizeof *all / sizeof(PetscInt), MPIU_INT, MPI_MAX, CommOf(part));
  PetscCall(Complain(part, ShapeError(part, data, all, previous)));
  PetscFunctionReturn(0);
}

/* Counts this rank's entries. If `own` has arrays, it fills them, with the rows' lengths in `start`. A neighbour that
   does not exist becomes -1. */
static PetscErrorCode ReadRows(Mat adj, WholeGraph *own, int64_t *entries)
{
  PetscFunctionBegin;
  *entries = 0;
  PetscCall(MatGetRowUpperTriangular(adj));
  for (PetscInt row = adj->rmap->rstart; row < adj->rmap->rend; row++) {
    const PetscInt *column;
    const PetscScalar *value = NULL;
    PetscInt length;
    PetscCall(MatGetRow(adj, row, &length, &column, own->edge ? &value : NULL));
    if (own->start) own->start[row - adj->rmap->rstart] = (int)length;
    for (PetscInt k = 0; own->neighbour && k < length; k++) {
      own->neighbour[*entries + k] = column[k] >= 0 && column[k] < adj->rmap->N ? (int)column[k] : -1;
      if (own->edge) own->edge[*entries + k] = value ? fabs(value[k]) : 1;
    }
    *entries += length;
    PetscCall(MatRestoreRow(adj, row, &length, &column, own->edge ? &value : NULL));
  }
  PetscCall(MatRestoreRowUpperTriangular(adj));
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadVertices(MatPartitioning part, const VertexData *data, WholeGraph *own)
{
  const PetscInt *previous;

  PetscFunctionBegin;
  for (int v = 0; own->weight && v < own->vertices; v++) own->weight[v] = (double)part->vertex_weights[v];
  if (own->coordinate) PetscCall(PetscArraycpy(own->coordinate, data->coordinate, own->dimensions * own->vertices));
  if (!own->previous || !data->previous) PetscFunctionReturn(0);
  PetscCall(ISGetIndices(data->previous, &previous));
  for (int v = 0; v < own->vertices; v++) own->previous[v] = (int)PetscClipInterval(previous[v], -1, part->n);
  PetscCall(ISRestoreIndices(data->previous, &previous));
  PetscFunctionReturn(0);
}

static const char *ValueError(const WholeGraph *own, int64_t entries)
{
  for (int64_t e = 0; e < entries; e++) {
    if (own->neighbour[e] < 0) return "an edge leads to a vertex that does not exist";
    if (own->edge && !(own->edge[e] < 1e290)) return "an edge's weight is not finite";
  }
  for (int v = 0; own->weight && v < own->vertices; v++)
    if (own->weight[v] < 0) return "a vertex has a negative weight";
  for (int k = 0; own->coordinate && k < own->dimensions * own->vertices; k++)
    if (!isfinite(own->coordinate[k])) return "a coordinate is not finite";
  return NULL;
}

static PetscErrorCode Allocate(const Given *all, PetscInt vertices, int64_t entries, WholeGraph *g)
{
  PetscFunctionBegin;
  *g = (WholeGraph){.vertices = (int)vertices, .dimensions = (int)all->dimensions};
  PetscCall(PetscCalloc6(vertices + 1, &g->start, entries, &g->neighbour, all->edge_weights ? entries : 0, &g->edge,
                         all->weights ? vertices : 0, &g->weight, all->dimensions * vertices, &g->coordinate,
                         all->previous ? vertices : 0, &g->previous));
  PetscFunctionReturn(0);
}

PetscErrorCode WholeGraphDestroy(WholeGraph *g)
{
  return PetscFree6(g->start, g->neighbour, g->edge, g->weight, g->coordinate, g->previous);
}

/* Each rank's count, and the sum of those before it, in one array for the caller to free. */
static PetscErrorCode Tabulate(MPI_Comm comm, int count, int **counts, int **offsets)
{
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCall(PetscCalloc1(2 * (size_t)ranks, counts));
  *offsets = *counts + ranks;
  COLLECT(MPI_Iallgather, &count, 1, MPI_INT, *counts, 1, MPI_INT, comm);
  for (int r = 1; r < ranks; r++) (*offsets)[r] = (*offsets)[r - 1] + (*counts)[r - 1];
  PetscFunctionReturn(0);
}

static PetscErrorCode Concatenate(MPI_Comm comm, int count, MPI_Datatype type, const void *own, void *whole)
{
  int *counts, *offsets;

  PetscFunctionBegin;
  PetscCall(Tabulate(comm, count, &counts, &offsets));
  PetscCallMPI(MPI_Gatherv(own, count, type, whole, counts, offsets, type, 0, comm));
  PetscCall(PetscFree(counts));
  PetscFunctionReturn(0);
}

static PetscErrorCode Gather(MatPartitioning part, const VertexData *data, WholeGraph *own, WholeGraph *g)
{
  MPI_Comm comm = CommOf(part);
  int64_t entries, all_entries;
  PetscMPIInt rank;
  Given all;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(CheckShape(part, data, &all));
  PetscCall(ReadRows(part->adj, own, &entries));
  COLLECT(MPI_Iallreduce, &entries, &all_entries, 1, MPI_INT64_T, MPI_SUM, comm);
  PetscCheck(all_entries <= MAX_EDGES, comm, PETSC_ERR_SUP, "The adjacency matrix must have under 2^30 entries");
  PetscErrorCode error = Allocate(&all, part->adj->rmap->n, entries, own);
  if (!error) error = Allocate(&all, rank ? 0 : part->adj->rmap->N, rank ? 0 : all_entries, g);
  if (!error) error = ReadRows(part->adj, own, &entries);
  if (!error) error = ReadVertices(part, data, own);
  PetscCall(Complain(part, error ? "there is not enough memory for the graph" : ValueError(own, entries)));

  const int n = own->vertices;
  PetscCall(Concatenate(comm, n, MPI_INT, own->start, g->start + 1));
  for (int v = 0; v < g->vertices; v++) g->start[v + 1] += g->start[v];
  PetscCall(Concatenate(comm, (int)entries, MPI_INT, own->neighbour, g->neighbour));
  PetscCall(Concatenate(comm, own->edge ? (int)entries : 0, MPI_DOUBLE, own->edge, g->edge));
  PetscCall(Concatenate(comm, own->weight ? n : 0, MPI_DOUBLE, own->weight, g->weight));
  PetscCall(Concatenate(comm, own->dimensions * n, MPI_DOUBLE, own->coordinate, g->coordinate));
  PetscCall(Concatenate(comm, own->previous ? n : 0, MPI_INT, own->previous, g->previous));
  PetscFunctionReturn(0);
}

PetscErrorCode WholeGraphGather(MatPartitioning part, const VertexData *data, WholeGraph *graph)
{
  WholeGraph own = {.vertices = 0};

  PetscFunctionBegin;
  *graph = own;
  const PetscErrorCode error = Gather(part, data, &own, graph);
  PetscCall(WholeGraphDestroy(&own));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode WholeGraphScatter(MatPartitioning part, const int piece[], IS *own)
{
  const int n = (int)part->adj->rmap->n;
  int *counts, *offsets, *received;
  PetscInt *index;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &received));
  PetscCall(PetscMalloc1(n, &index));
  PetscCall(Tabulate(CommOf(part), n, &counts, &offsets));
  PetscCallMPI(MPI_Scatterv(piece, counts, offsets, MPI_INT, received, n, MPI_INT, 0, CommOf(part)));
  for (int v = 0; v < n; v++) index[v] = received[v];
  PetscCall(PetscFree(counts));
  PetscCall(PetscFree(received));
  PetscCall(ISCreateGeneral(CommOf(part), n, index, PETSC_OWN_POINTER, own));
  PetscFunctionReturn(0);
}
