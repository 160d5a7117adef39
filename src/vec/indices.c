/* A part's ghosts repeat, and lie close together. So they are held as bits of words, and at most the words are sorted.
 */
#include "indices.h"
#include "backend/cpu/cpu.h"
#include <petsc/private/hashmapi.h>

enum { WORD = 64 };

typedef struct {
  uint64_t members;
  int before; /* the members of all lower words */
} Bits;

static int64_t WordOf(int64_t index) { return (int64_t)((uint64_t)index / WORD); }
static uint64_t BitOf(int64_t index) { return (uint64_t)1 << (uint64_t)index % WORD; }

/* Numbers the words in order of first appearance, and gives each index the slot of its word. */
static PetscErrorCode AssignSlots(int count, const int64_t index[], PetscHMapI slots, int slot[])
{
  PetscInt word = -1, found = -1, words = 0;

  PetscFunctionBegin;
  for (int i = 0; i < count; i++) {
    if (WordOf(index[i]) != word) {
      word = (PetscInt)WordOf(index[i]);
      PetscCall(PetscHMapIGet(slots, word, &found));
    }
    if (found < 0) {
      found = words++;
      PetscCall(PetscHMapISet(slots, word, found));
    }
    slot[i] = (int)found;
  }
  PetscFunctionReturn(0);
}

/* Renumbers the slots in the order of their words. */
static PetscErrorCode SortSlots(Arena *work, PetscHMapI slots, int count, int slot[], int *words)
{
  PetscInt size, listed = 0, *word, *old;
  int *sorted;

  PetscFunctionBegin;
  PetscCall(PetscHMapIGetSize(slots, &size));
  PetscCall(HOST_ARRAY(work, size, &word));
  PetscCall(HOST_ARRAY(work, size, &old));
  PetscCall(HOST_ARRAY(work, size, &sorted));
  PetscCall(PetscHMapIGetPairs(slots, &listed, word, old));
  PetscCall(PetscSortIntWithArray(size, word, old));
  for (int w = 0; w < size; w++) sorted[old[w]] = w;
  for (int i = 0; i < count; i++) slot[i] = sorted[slot[i]];
  *words = (int)size;
  PetscFunctionReturn(0);
}

/* Gives each index a slot for its word, in the words' order. If their whole range is short, every word gets one. */
static PetscErrorCode FindSlots(Arena *work, int count, const int64_t index[], int slot[], int *words)
{
  int64_t least = count ? index[0] : 0, most = least;
  PetscHMapI slots;

  PetscFunctionBegin;
  for (int i = 0; i < count; i++) {
    least = PetscMin(least, index[i]);
    most = PetscMax(most, index[i]);
  }
  if (WordOf(most) - WordOf(least) < count) {
    for (int i = 0; i < count; i++) slot[i] = (int)(WordOf(index[i]) - WordOf(least));
    *words = (int)(WordOf(most) - WordOf(least)) + 1;
    PetscFunctionReturn(0);
  }
  PetscCall(PetscHMapICreate(&slots));
  PetscErrorCode error = AssignSlots(count, index, slots, slot);
  if (!error) error = SortSlots(work, slots, count, slot, words);
  PetscCall(PetscHMapIDestroy(&slots));
  PetscCall(error);
  PetscFunctionReturn(0);
}

/* Turns the slots into places, and returns their number. */
VECTORIZED static int CountPlaces(int count, const int64_t index[], int words, Bits word[], int place[])
{
  int distinct = 0;
  for (int i = 0; i < count; i++) word[place[i]].members |= BitOf(index[i]);
  for (int w = 0; w < words; w++) {
    word[w].before = distinct;
    distinct += __builtin_popcountll(word[w].members);
  }
  for (int i = 0; i < count; i++)
    place[i] = word[place[i]].before + __builtin_popcountll(word[place[i]].members & (BitOf(index[i]) - 1));
  return distinct;
}

PetscErrorCode ListDistinct(Arena *arena, int count, const int64_t index[], int place[], int *distinct, int64_t **list)
{
  int words = 0;
  Arena *work;
  Bits *word;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(FindSlots(work, count, index, place, &words));
  PetscCall(HOST_ARRAY(work, words, &word));
  *distinct = CountPlaces(count, index, words, word, place);
  PetscCall(ArenaClose(&work));
  PetscCall(HOST_ARRAY(arena, *distinct, list));
  for (int i = 0; i < count; i++) (*list)[place[i]] = index[i];
  PetscFunctionReturn(0);
}
