#include "graph.h"
#include "log.h"

static PetscErrorCode Capture(Arena *arena, int p, Graph *graph, PetscErrorCode (*work)(void *), void *context)
{
  Executor *executor = arena->team->executor[p];
  const LoggedWork before = LogTotal();

  PetscFunctionBegin;
  executor->memory->begin_graph(executor);
  const PetscErrorCode error = work(context);
  void *captured = ArenaEndGraph(arena, p);
  PetscCall(error);
  graph->graph = captured;
  graph->flops = LogTotal().flops - before.flops;
  graph->bytes = LogTotal().bytes - before.bytes;
  PetscFunctionReturn(0);
}

PetscErrorCode GraphRun(Arena *arena, int p, Graph *graph, PetscErrorCode (*work)(void *), void *context)
{
  const Team *team = arena->team;
  Executor *executor = p < 0 || TeamWatchesKernels(team) ? NULL : team->executor[p];

  PetscFunctionBegin;
  if (!executor || !executor->memory->begin_graph || executor->failure || !graph->has_run) {
    PetscCall(work(context));
    graph->has_run = true;
    PetscFunctionReturn(0);
  }
  PetscCall(graph->graph ? LogWork(graph->flops, graph->bytes) : Capture(arena, p, graph, work, context));
  if (graph->graph) executor->memory->launch_graph(executor, graph->graph);
  PetscFunctionReturn(0);
}
