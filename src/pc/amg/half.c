/* A level's matrix serves only its smoother and its residual, since the coarse ones are Galerkin products of the exact
   one. Rounding it by 3e-4 adds a rough error of that size to each coarse correction. That is harmless beside modes
   whose energy is well over its square. It is harmless for any mode of a symmetric M-matrix that keeps its row sums,
   since the change is then that of each conductance by 3e-4. */
#include "half.h"
#include "lag.h"

/* Fewer entries lie in the cache, or take less time than a launch. */
enum { LEAST_ENTRIES = 1 << 21 };

static bool HasSoftModes(const Hierarchy *h)
{
  const Level *level = &h->finest;
  while (level && !level->has_soft_modes && !level->null_modes && level->direct != SOLVED_IN_PETSC)
    level = Coarser(level);
  return level != NULL;
}

PetscErrorCode HierarchyHalve(Hierarchy *h, bool everywhere)
{
  const Team *team = h->finest.layout->team;
  const bool has_soft_modes = HasSoftModes(h);
  bool is_m_matrix = !h->is_unsymmetric, on_part[MAX_PARTS];

  PetscFunctionBegin;
  if (!h->ready || h->options.precision != FP32 || h->has_transpose) PetscFunctionReturn(0);
  FOR_PARTS (team, p) on_part[p] = everywhere || p < team->devices.accelerators;
  for (Level *level = &h->finest; level->transfer; level = Coarser(level)) {
    const Coarsener *coarsener = &level->transfer->coarsener;
    if (level == &h->finest) is_m_matrix &= coarsener->is_near_m_matrix;
    if (level->a->has_halves || (has_soft_modes && !is_m_matrix)) continue;
    if (!everywhere && (team->device_count == 1 || level->entries < (int64_t)LEAST_ENTRIES * level->layout->holders))
      continue;
    const bool is_finest = level == &h->finest, keeps_sums = !coarsener->type->uses_modes;
    /* A later probe would take the rounding for a change of the smooth modes' energy. */
    if (is_finest && !keeps_sums && !h->probed && h->options.lag > 0) PetscCall(LagProbe(h));
    PetscCall(
        SellHalve(is_finest ? h->finest_slices : h->numbers, keeps_sums ? &level->scale : NULL, on_part, level->a));
  }
  PetscFunctionReturn(0);
}
