#include "distribution.h"
#include "mat/partitioning/metis_calls.h"
#include "model/partition.h"
#include <string.h>

TransferPlan PiecesOf(const Team *team)
{
  const Devices *devices = &team->devices;
  TransferPlan pieces = {.count = 0};
  if (devices->leader >= 0 && !devices->accelerators)
    pieces.segment[pieces.count++].part = team->first_of[team->node_member[devices->leader]];
  FOR_PARTS (team, p) pieces.segment[pieces.count++].part = team->first + p;
  return pieces;
}

/* Where a node's ranks share several GPUs, those whose rows are coupled should share the same one. */
static PetscErrorCode JoinNeighbours(Arena *arena, const Aij *pattern, TransferPlan *pieces)
{
  const Team *team = arena->team;
  const int n = team->node_ranks;
  struct {
    int64_t first, end;
    int part, is_fixed;
  } * all, mine = {pattern->first, (int64_t)pattern->first + pattern->own.rows, pieces->segment[0].part,
                   team->devices.leader < 0 || team->devices.accelerators};
  double *traffic;
  bool *fixed;
  int *part;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(arena, n, &all));
  PetscCall(HOST_ARRAY(arena, n * n, &traffic));
  PetscCall(HOST_ARRAY(arena, n, &fixed));
  PetscCall(HOST_ARRAY(arena, n, &part));
  COLLECT(MPI_Iallgather, &mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, team->devices.node);
  for (PetscInt j = 0, rank = 0; j < pattern->foreign_count; j++) {
    while (rank < n - 1 && pattern->foreign[j] >= all[rank].end) rank++;
    if (pattern->foreign[j] >= all[rank].first && pattern->foreign[j] < all[rank].end)
      traffic[team->node_rank * n + rank]++;
  }
  COLLECT(MPI_Iallgather, MPI_IN_PLACE, n, MPI_DOUBLE, traffic, n, MPI_DOUBLE, team->devices.node);
  for (int rank = 0; rank < n; rank++) {
    part[rank] = all[rank].part;
    fixed[rank] = all[rank].is_fixed;
  }
  GroupNeighbours(n, traffic, fixed, part);
  pieces->segment[0].part = part[team->node_rank];
  PetscFunctionReturn(0);
}

/* A rank that uses fewer accelerators than others gives those it has what all would get. */
static void SharesOfPieces(const RowDistribution *distribution, double share[])
{
  const int accelerators = distribution->pieces.count - 1;
  const double *of_device = distribution->split.share, cpu = of_device[distribution->team->device_count - 1];
  double total = 0;
  for (int k = 0; k < accelerators; k++) total += of_device[k];
  for (int k = 0; k < accelerators; k++) share[k] = total > 0 ? of_device[k] / total * (1 - cpu) : 0;
  share[accelerators] = total > 0 ? cpu : 1;
}

/* Of ranks that share a GPU, every other one gives the CPU its first rows, so that two such pieces adjoin. */
static void CutContiguously(RowDistribution *distribution, int block, const double share[])
{
  TransferPlan *pieces = &distribution->pieces;
  int64_t nodes[MAX_PARTS];
  Apportion(distribution->rows / block, pieces->count, share, nodes);
  for (int step = 0, first = 0; step < pieces->count; step++) {
    const int k = distribution->team->node_rank % 2 ? pieces->count - 1 - step : step;
    distribution->first[k] = first;
    pieces->segment[k].count = nodes[k] * block;
    first += (int)pieces->segment[k].count;
  }
}

/* Estimates by sampling how many rows have a column in another of this rank's contiguous pieces. */
static double EstimateGhosts(const RowDistribution *distribution, const AijBlock *own)
{
  enum { SAMPLE = 2000 };
  int cut = 0;
  for (int s = 0; s < SAMPLE; s++) {
    const int row = (int)(Scramble(s) % (unsigned)distribution->rows);
    for (int k = 0; k < distribution->pieces.count; k++) {
      const int64_t first = distribution->first[k], end = first + distribution->pieces.segment[k].count;
      if (row < first || row >= end || own->start[row] == own->start[row + 1]) continue;
      if (own->column[own->start[row]] < first || own->column[own->start[row + 1] - 1] >= end) cut++;
    }
  }
  return (double)cut / SAMPLE * distribution->rows;
}

/* A node's neighbours are those of its first row. If METIS fails, the contiguous pieces stay. */
static PetscErrorCode CutGraph(Arena *work, RowDistribution *distribution, int block, const AijBlock *own,
                               const double share[])
{
  TransferPlan *pieces = &distribution->pieces;
  const int nodes = distribution->rows / block;
  int *start, *neighbour, *piece, at = 0;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, nodes + 1, &start));
  PetscCall(HOST_ARRAY(work, own->start[own->rows], &neighbour));
  PetscCall(HOST_ARRAY(work, nodes, &piece));
  for (int row = 0; row < distribution->rows; row += block) {
    for (PetscInt e = own->start[row]; e < own->start[row + 1]; e++) neighbour[at++] = (int)own->column[e] / block;
    start[row / block + 1] = at;
  }
  if (!PartitionGraph(nodes, start, neighbour, pieces->count, share, piece)) PetscFunctionReturn(0);
  PetscCall(HOST_ARRAY(distribution->arena, distribution->rows, &distribution->order));
  at = 0;
  for (int k = 0; k < pieces->count; k++) {
    distribution->first[k] = at;
    for (int row = 0; row < distribution->rows; row++)
      if (piece[row / block] == k) distribution->order[at++] = row;
    pieces->segment[k].count = at - distribution->first[k];
  }
  PetscFunctionReturn(0);
}

static bool WantsMetis(const RowDistribution *distribution, const Aij *pattern)
{
  const YokePartition partition = distribution->team->settings.partition;
  int used = 0;
  for (int k = 0; k < distribution->pieces.count; k++)
    if (distribution->pieces.segment[k].count) used++;
  if (used < 2 || pattern->entries >= INT_MAX) return false;
  if (partition != YOKE_PARTITION_AUTO) return partition == YOKE_PARTITION_METIS;
  return PartitionPays(distribution->rows, (double)pattern->entries, EstimateGhosts(distribution, &pattern->own),
                       distribution->split.options.multigrid);
}

static PetscErrorCode Cut(RowDistribution *distribution, PetscInt rows, int block, const Aij *pattern)
{
  Team *team = distribution->team;
  double share[MAX_PARTS];
  int64_t count[MAX_PARTS];
  Arena *work;

  PetscFunctionBegin;
  if ((int64_t)rows >= INT_MAX) FailOnLimit(team, 0);
  PetscCall(TeamCheck(team));
  distribution->rows = (int)rows;
  PetscCall(ArenaOpen(distribution->arena, &work));
  if (pattern && team->node_ranks > 1) PetscCall(JoinNeighbours(work, pattern, &distribution->pieces));
  SharesOfPieces(distribution, share);
  CutContiguously(distribution, block, share);
  if (pattern && WantsMetis(distribution, pattern))
    PetscCall(CutGraph(work, distribution, block, &pattern->own, share));
  PetscCall(ArenaClose(&work));
  PetscCall(TransferPlanSetOffsets(team, &distribution->pieces, count));
  PetscCall(LayoutCreate(distribution->arena, count, block, &distribution->layout));
  PetscFunctionReturn(0);
}

PetscErrorCode DistributionCreate(Team *team, PetscInt rows, int block, const Aij *pattern, const Split *split,
                                  RowDistribution **created)
{
  RowDistribution *distribution;

  PetscFunctionBegin;
  PetscCall(PetscNew(&distribution));
  *distribution = (RowDistribution){
      .team = team, .split = *split, .declared_block = block, .pieces = PiecesOf(team), .references = 1};
  PetscCall(ArenaCreate(team, &distribution->arena));
  const PetscErrorCode error = Cut(distribution, rows, block, pattern);
  if (!error) PetscCall(DistributionHold(distribution, created));
  PetscCall(DistributionHold(NULL, &distribution));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode DistributionHold(RowDistribution *distribution, RowDistribution **held)
{
  RowDistribution *before = *held;

  PetscFunctionBegin;
  if (distribution) distribution->references++;
  *held = distribution;
  if (!before || --before->references) PetscFunctionReturn(0);
  PetscCall(ArenaClose(&before->arena));
  PetscCall(PetscFree(before));
  PetscFunctionReturn(0);
}

PetscErrorCode DistributionFits(const RowDistribution *distribution, const Team *team, Mat mat, bool *fits)
{
  PetscInt rows;
  int block;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(mat, &rows, NULL));
  PetscCall(MatNodeSize(mat, &block));
  PetscCall(AllTrue(team->comm,
                    distribution && distribution->team == team && distribution->rows == rows &&
                        distribution->declared_block == block,
                    fits));
  PetscFunctionReturn(0);
}

PetscErrorCode DistributionsEqual(const RowDistribution *a, const RowDistribution *b, bool *equal)
{
  bool same = !a->order && !b->order && a->declared_block == b->declared_block &&
              a->layout->block == b->layout->block && LayoutsEqual(a->layout, b->layout);
  for (int k = 0; same && k < a->pieces.count; k++)
    same = a->pieces.segment[k].part == b->pieces.segment[k].part &&
           a->pieces.segment[k].count == b->pieces.segment[k].count;
  return AllTrue(a->team->comm, same, equal);
}

PetscErrorCode DistributionView(const RowDistribution *distribution, PetscViewer viewer)
{
  const Team *team = distribution->team;
  const Layout *layout = distribution->layout;
  bool contiguous;

  PetscFunctionBegin;
  PetscCall(AllTrue(team->comm, !distribution->order, &contiguous));
  if (layout->holders > 1)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  partition: %s\n", contiguous ? "contiguous" : "METIS"));
  const Reordering *r = &distribution->reordering;
  if (r->is_used)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  rows: renumbered by %s\n",
                                     !r->by_length   ? "clusters"
                                     : r->by_cluster ? "clusters and length"
                                                     : "length"));
  for (int q = 0, shown = 0; q < team->total; q++) {
    const int64_t rows = layout->start[q + 1] - layout->start[q];
    const bool is_cpu = DeviceOfPart(team, q) == team->device_count - 1;
    if (rows)
      PetscCall(PetscViewerASCIIPrintf(viewer, "  part %d: %s of rank %d, %" PetscInt64_FMT " rows (%.1f%%)\n", shown++,
                                       is_cpu ? "CPU" : "GPU", team->rank_of[q], rows,
                                       100 * (double)rows / (double)layout->size));
  }
  PetscFunctionReturn(0);
}
