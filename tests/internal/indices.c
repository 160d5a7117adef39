/* Sets of global indices.
   devices: cpu */
#include "vec/indices.h"
#include "harness.h"
#include "matrices.h"

/* Indices within a window that may be narrow or as wide as PETSc's integers allow, alone or in runs. */
static void Draw(unsigned seed, int count, int64_t index[])
{
  const double most = PetscMin(PETSC_MAX_INT, 0x1p50) - count, width = pow(most, TestNoise(seed, 0, 1));
  const int64_t first = (int64_t)((most - width) * TestNoise(seed, 0, 2) * (seed % 2));
  for (int i = 0; i < count; i++)
    index[i] = i && TestNoise(seed, i, 3) < seed % 3 * 0.45 ? index[i - 1] + 1
                                                            : first + (int64_t)(width * TestNoise(seed, i, 4));
}

static PetscErrorCode ExpectListed(Arena *arena, unsigned seed, int count)
{
  int64_t *index, *list;
  int *place, distinct;
  bool *is_used;

  PetscFunctionBeginUser;
  PetscCall(HOST_ARRAY(arena, count, &index));
  PetscCall(HOST_ARRAY(arena, count, &place));
  Draw(seed, count, index);
  PetscCall(ListDistinct(arena, count, index, place, &distinct, &list));
  PetscCall(HOST_ARRAY(arena, distinct, &is_used));
  for (int i = 0; i < count; i++) {
    REQUIRE(place[i] >= 0 && place[i] < distinct && list[place[i]] == index[i], "seed %u: index %d is lost", seed, i);
    is_used[place[i]] = true;
  }
  for (int i = 0; i < distinct; i++)
    EXPECT(is_used[i] && (!i || list[i - 1] < list[i]), "seed %u: place %d is stray, or out of order", seed, i);
  PetscFunctionReturn(0);
}

static PetscErrorCode ListsEachOnceInOrder(void)
{
  Team *team = NULL;
  Arena *arena;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-yoke_threads", "3"));
  PetscCall(TeamJoin(PETSC_COMM_WORLD, &team));
  PetscCall(ArenaCreate(team, &arena));
  for (unsigned seed = 0; seed < 60; seed++) PetscCall(ExpectListed(arena, seed, (int)pow(1.2, seed) - 1));
  PetscCall(ArenaClose(&arena));
  PetscCall(TeamRelease(&team));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(ListsEachOnceInOrder))
