#include "nodes.h"

static PetscErrorCode FindGhostNodes(Arena *arena, const CsrMatrix *a, CsrMatrix *edges)
{
  const int block = a->rows->block;
  Halo *halo = NULL;

  PetscFunctionBegin;
  FOR_PARTS (arena->team, p) {
    const int count = edges->ghosts.count[p] = a->ghosts.count[p] / block;
    edges->part[p].columns += count;
    PetscCall(HOST_ARRAY(arena, count, &edges->ghosts.index[p]));
    for (int i = 0; i < count; i++) edges->ghosts.index[p][i] = a->ghosts.index[p][(size_t)i * block] / block;
  }
  PetscCall(CsrUseHalo(arena, &halo, edges));
  PetscFunctionReturn(0);
}

PetscErrorCode NodeGraphCreate(Arena *arena, const CsrMatrix *a, const DVec *scale, int dense_row_limit,
                               bool is_pointwise, NodeGraph *graph)
{
  Team *team = arena->team;
  const int block = a->rows->block;
  DVec factor = VectorCreateColumns(arena, a->rows, a->halo->width, FP64, block);
  Pattern pattern = {.arena = arena};
  NodeEdgesArgs k[MAX_PARTS];
  Layout *nodes;

  PetscFunctionBegin;
  PetscCall(LayoutReblock(arena, a->rows, 1, &nodes));
  graph->inverse = VectorCreateColumns(arena, a->rows, NULL, FP64, block);
  CsrBegin(nodes, nodes, &pattern, &graph->edges);
  FOR_PARTS (team, p) {
    RUN(team, p, FactorNodes, nodes->count[p], .a = a->part[p], .scale = scale->at[p], .factor = factor.at[p],
        .inverse = graph->inverse.at[p], .block = block, .width = factor.stride[p], .is_pointwise = is_pointwise);
    k[p] = (NodeEdgesArgs){.a = a->part[p],
                           .graph = graph->edges.part[p],
                           .scale = scale->at[p],
                           .factor = factor.at[p],
                           .block = block,
                           .width = factor.stride[p],
                           .dense_row_limit = dense_row_limit};
    TeamRun(team, p, KERNEL_NodeDegree, nodes->count[p], &k[p]);
  }
  PetscCall(VectorExchange(a->halo, &factor));
  CsrAllocate(arena, &pattern, &graph->edges);
  FOR_PARTS (team, p) {
    k[p].graph = graph->edges.part[p];
    TeamRun(team, p, KERNEL_NodeEdges, nodes->count[p], &k[p]);
  }
  VectorFree(arena, &factor);
  PetscCall(FindGhostNodes(arena, a, &graph->edges));
  PetscFunctionReturn(0);
}
