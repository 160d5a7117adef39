#include "placement.h"
#include "balance/partition.h"
#include <string.h>

Shipment PiecesOf(const Team *team)
{
  const Devices *devices = &team->devices;
  Shipment pieces = {.count = 0};
  if (devices->leader >= 0 && !devices->accelerators)
    pieces.cargo[pieces.count++].part = team->first_of[team->node_member[devices->leader]];
  FOR_PARTS (team, p) pieces.cargo[pieces.count++].part = team->first + p;
  return pieces;
}

/* Where a node's ranks share several GPUs, those whose rows are coupled should share the same one. */
static PetscErrorCode JoinNeighbours(Scope *scope, const Aij *pattern, Shipment *pieces)
{
  const Team *team = scope->team;
  const int n = team->node_ranks;
  const int64_t mine[] = {pattern->first, pattern->own.rows, pieces->cargo[0].part,
                          team->devices.leader < 0 || team->devices.accelerators};
  int64_t(*all)[4];
  double *traffic;
  bool *fixed;
  int *part;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(scope, n, &all));
  PetscCall(HOST_ARRAY(scope, n * n, &traffic));
  PetscCall(HOST_ARRAY(scope, n, &fixed));
  PetscCall(HOST_ARRAY(scope, n, &part));
  COLLECT(MPI_Iallgather, mine, 4, MPI_INT64_T, all, 4, MPI_INT64_T, team->devices.node);
  for (PetscInt j = 0, rank = 0; j < pattern->foreign_count; j++) {
    while (rank < n - 1 && pattern->foreign[j] >= all[rank][0] + all[rank][1]) rank++;
    traffic[team->node_rank * n + rank] +=
        pattern->foreign[j] >= all[rank][0] && pattern->foreign[j] < all[rank][0] + all[rank][1];
  }
  COLLECT(MPI_Iallgather, MPI_IN_PLACE, n, MPI_DOUBLE, traffic, n, MPI_DOUBLE, team->devices.node);
  for (int rank = 0; rank < n; rank++) part[rank] = (int)all[rank][2], fixed[rank] = all[rank][3];
  GroupNeighbours(n, traffic, fixed, part);
  pieces->cargo[0].part = part[team->node_rank];
  PetscFunctionReturn(0);
}

/* A rank that uses fewer accelerators than others gives those it has what all would get. */
static void SharesOfPieces(const Placement *placement, double share[])
{
  const int accelerators = placement->pieces.count - 1;
  const double *of_device = placement->split.share, cpu = of_device[placement->team->device_count - 1];
  double total = 0;
  for (int k = 0; k < accelerators; k++) total += of_device[k];
  for (int k = 0; k < accelerators; k++) share[k] = total > 0 ? of_device[k] / total * (1 - cpu) : 0;
  share[accelerators] = total > 0 ? cpu : 1;
}

/* Of ranks that share a GPU, every other one gives the CPU its first rows, so that two such pieces adjoin. */
static void CutContiguously(Placement *placement, int block, const double share[])
{
  Shipment *pieces = &placement->pieces;
  int64_t nodes[MOST_PARTS];
  Apportion(placement->rows / block, pieces->count, share, nodes);
  for (int step = 0, first = 0; step < pieces->count; step++) {
    const int k = placement->team->node_rank % 2 ? pieces->count - 1 - step : step;
    placement->first[k] = first;
    pieces->cargo[k].count = nodes[k] * block;
    first += (int)pieces->cargo[k].count;
  }
}

/* From a sample: the rows with a column in another of this rank's contiguous pieces. */
static double EstimateGhosts(const Placement *placement, const AijBlock *own)
{
  enum { SAMPLE = 2000 };
  int cut = 0;
  for (int s = 0; s < SAMPLE; s++) {
    const int row = (int)(Scramble(s) % (unsigned)placement->rows);
    for (int k = 0; k < placement->pieces.count; k++) {
      const int64_t first = placement->first[k], end = first + placement->pieces.cargo[k].count;
      if (row < first || row >= end || own->start[row] == own->start[row + 1]) continue;
      cut += own->column[own->start[row]] < first || own->column[own->start[row + 1] - 1] >= end;
    }
  }
  return (double)cut / SAMPLE * placement->rows;
}

/* A node's neighbours are those of its first row. Where METIS cannot do it, the contiguous pieces stay. */
static PetscErrorCode CutByMetis(Scope *work, Placement *placement, int block, const AijBlock *own,
                                 const double share[])
{
  Shipment *pieces = &placement->pieces;
  const int nodes = placement->rows / block;
  int *start, *neighbour, at = 0;
  uint8_t *piece;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, nodes + 1, &start));
  PetscCall(HOST_ARRAY(work, own->start[own->rows], &neighbour));
  PetscCall(HOST_ARRAY(work, nodes, &piece));
  for (int row = 0; row < placement->rows; row += block) {
    for (PetscInt e = own->start[row]; e < own->start[row + 1]; e++) neighbour[at++] = (int)own->column[e] / block;
    start[row / block + 1] = at;
  }
  if (!PartitionGraph(nodes, start, neighbour, pieces->count, share, piece)) PetscFunctionReturn(0);
  PetscCall(HOST_ARRAY(placement->scope, placement->rows, &placement->order));
  at = 0;
  for (int k = 0; k < pieces->count; k++) {
    placement->first[k] = at;
    for (int row = 0; row < placement->rows; row++)
      if (piece[row / block] == k) placement->order[at++] = row;
    pieces->cargo[k].count = at - placement->first[k];
  }
  PetscFunctionReturn(0);
}

static bool WantsMetis(const Placement *placement, const Aij *pattern)
{
  const YokePartition partition = placement->team->settings.partition;
  int used = 0;
  for (int k = 0; k < placement->pieces.count; k++) used += placement->pieces.cargo[k].count > 0;
  if (used < 2 || pattern->entries >= INT_MAX) return false;
  if (partition != YOKE_PARTITION_AUTO) return partition == YOKE_PARTITION_METIS;
  return PartitionPays(placement->rows, (double)pattern->entries, EstimateGhosts(placement, &pattern->own),
                       placement->split.wish.multigrid);
}

static PetscErrorCode Cut(Placement *placement, PetscInt rows, int block, const Aij *pattern)
{
  Team *team = placement->team;
  double share[MOST_PARTS];
  int64_t count[MOST_PARTS];
  Scope *work;

  PetscFunctionBegin;
  if ((int64_t)rows >= INT_MAX) FailOnLimit(team, 0);
  PetscCall(TeamCheck(team));
  placement->rows = (int)rows;
  PetscCall(ScopeOpen(placement->scope, &work));
  if (pattern && team->node_ranks > 1) PetscCall(JoinNeighbours(work, pattern, &placement->pieces));
  SharesOfPieces(placement, share);
  CutContiguously(placement, block, share);
  if (pattern && WantsMetis(placement, pattern)) PetscCall(CutByMetis(work, placement, block, &pattern->own, share));
  PetscCall(ScopeClose(&work));
  PetscCall(ShipmentStow(team, &placement->pieces, count));
  PetscCall(LayoutCreate(placement->scope, count, block, &placement->layout));
  PetscFunctionReturn(0);
}

PetscErrorCode PlacementCreate(Team *team, PetscInt rows, int block, const Aij *pattern, const Split *split,
                               Placement **created)
{
  Placement *placement;

  PetscFunctionBegin;
  PetscCall(PetscNew(&placement));
  *placement = (Placement){.team = team, .split = *split, .pieces = PiecesOf(team), .references = 1};
  PetscCall(ScopeCreate(team, &placement->scope));
  const PetscErrorCode error = Cut(placement, rows, block, pattern);
  if (!error) PetscCall(PlacementHold(placement, created));
  PetscCall(PlacementHold(NULL, &placement));
  PetscCall(error);
  PetscFunctionReturn(0);
}

PetscErrorCode PlacementHold(Placement *placement, Placement **held)
{
  Placement *before = *held;

  PetscFunctionBegin;
  if (placement) placement->references++;
  *held = placement;
  if (!before || --before->references) PetscFunctionReturn(0);
  PetscCall(ScopeClose(&before->scope));
  PetscCall(PetscFree(before));
  PetscFunctionReturn(0);
}

PetscErrorCode PlacementFits(const Placement *placement, const Team *team, Mat mat, bool *fits)
{
  PetscInt rows;
  int block;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(mat, &rows, NULL));
  PetscCall(MatNodeSize(mat, &block));
  PetscCall(Everywhere(
      team->comm, placement && placement->team == team && placement->rows == rows && placement->layout->block == block,
      fits));
  PetscFunctionReturn(0);
}

PetscErrorCode PlacementsEqual(const Placement *a, const Placement *b, bool *equal)
{
  bool same = !a->order && !b->order && a->layout->block == b->layout->block && LayoutsEqual(a->layout, b->layout);
  for (int k = 0; same && k < a->pieces.count; k++)
    same = a->pieces.cargo[k].part == b->pieces.cargo[k].part && a->pieces.cargo[k].count == b->pieces.cargo[k].count;
  return Everywhere(a->team->comm, same, equal);
}

PetscErrorCode PlacementView(const Placement *placement, PetscViewer viewer)
{
  const Team *team = placement->team;
  const Layout *layout = placement->layout;
  bool contiguous;

  PetscFunctionBegin;
  PetscCall(Everywhere(team->comm, !placement->order, &contiguous));
  if (layout->holders > 1)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  partition: %s\n", contiguous ? "contiguous" : "METIS"));
  if (placement->renumbering.is_used) PetscCall(PetscViewerASCIIPrintf(viewer, "  rows: renumbered by clusters\n"));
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
