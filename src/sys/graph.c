#include "graph.h"
#include "log.h"

/* The first part carries the graph. The others' queues branch off from its own, and join it again. */
static void Fork(const Team *team, PartRange parts)
{
  if (parts.end > parts.first + 1) Mark(team, parts.first);
  for (int p = parts.first + 1; p < parts.end; p++) Follow(team, p, parts.first);
}

static void Join(const Team *team, PartRange parts)
{
  for (int p = parts.first + 1; p < parts.end; p++) {
    Mark(team, p);
    Follow(team, parts.first, p);
  }
}

static PetscErrorCode Capture(Arena *arena, PartRange parts, Graph *graph, PetscErrorCode (*work)(void *),
                              void *context)
{
  Executor *executor = arena->team->executor[parts.first];
  const LoggedWork before = LogTotal();

  PetscFunctionBegin;
  executor->memory->begin_graph(executor);
  Fork(arena->team, parts);
  const PetscErrorCode error = work(context);
  Join(arena->team, parts);
  void *captured = ArenaEndGraph(arena, parts.first);
  PetscCall(error);
  graph->graph = captured;
  graph->flops = LogTotal().flops - before.flops;
  graph->bytes = LogTotal().bytes - before.bytes;
  PetscFunctionReturn(0);
}

static bool CanLaunch(const Team *team, PartRange parts)
{
  bool can = parts.end > parts.first && !TeamWatchesKernels(team);
  for (int p = parts.first; p < parts.end; p++)
    can &= team->executor[p]->memory->begin_graph && !team->executor[p]->failure;
  return can;
}

PetscErrorCode GraphRun(Arena *arena, PartRange parts, Graph *graph, PetscErrorCode (*work)(void *), void *context)
{
  const Team *team = arena->team;

  PetscFunctionBegin;
  if (!graph->has_run || !CanLaunch(team, parts)) {
    PetscCall(work(context));
    graph->has_run = true;
    PetscFunctionReturn(0);
  }
  PetscCall(graph->graph ? LogWork(graph->flops, graph->bytes) : Capture(arena, parts, graph, work, context));
  if (!graph->graph) PetscFunctionReturn(0);
  Executor *executor = team->executor[parts.first];
  Join(team, parts);
  executor->memory->launch_graph(executor, graph->graph);
  Fork(team, parts);
  PetscFunctionReturn(0);
}
