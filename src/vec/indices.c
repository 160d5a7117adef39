/* A part's ghosts repeat, and lie close together. So they are held as bits of words, and only the words are sorted. */
#include "indices.h"
#include <petsc/private/hashmapi.h>

enum { WORD = 64 };

typedef struct {
  uint64_t members;
  int before; /* the members of all lower words */
} Bits;

static uint64_t BitOf(int64_t index) { return (uint64_t)1 << index % WORD; }

/* Numbers the words in order of first appearance, and gives each index the slot of its word. */
static PetscErrorCode AssignSlots(int count, const int64_t index[], PetscHMapI slots, int slot[])
{
  PetscInt word = -1, found = -1, words = 0;

  PetscFunctionBegin;
  for (int i = 0; i < count; i++) {
    if (index[i] / WORD != word) {
      word = (PetscInt)(index[i] / WORD);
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

/* Lists the words' numbers in rising order, with their slots beside them. */
static PetscErrorCode SortWords(Arena *work, PetscHMapI slots, PetscInt *words, PetscInt **number, PetscInt **slot)
{
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(PetscHMapIGetSize(slots, &size));
  PetscCall(HOST_ARRAY(work, size, number));
  PetscCall(HOST_ARRAY(work, size, slot));
  *words = 0;
  PetscCall(PetscHMapIGetPairs(slots, words, *number, *slot));
  PetscCall(PetscSortIntWithArray(*words, *number, *slot));
  PetscFunctionReturn(0);
}

PetscErrorCode ListDistinct(Arena *arena, int count, const int64_t index[], int place[], int *distinct, int64_t **list)
{
  PetscInt words = 0, *number = NULL, *slot = NULL;
  PetscHMapI slots;
  Arena *work;
  Bits *word;

  PetscFunctionBegin;
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(PetscHMapICreate(&slots));
  PetscErrorCode error = AssignSlots(count, index, slots, place);
  if (!error) error = SortWords(work, slots, &words, &number, &slot);
  PetscCall(PetscHMapIDestroy(&slots));
  PetscCall(error);

  PetscCall(HOST_ARRAY(work, words, &word));
  for (int i = 0; i < count; i++) word[place[i]].members |= BitOf(index[i]);
  *distinct = 0;
  for (PetscInt w = 0; w < words; w++) {
    word[slot[w]].before = *distinct;
    *distinct += __builtin_popcountll(word[slot[w]].members);
  }
  PetscCall(HOST_ARRAY(arena, *distinct, list));
  for (PetscInt w = 0, at = 0; w < words; w++)
    for (uint64_t left = word[slot[w]].members; left; left &= left - 1)
      (*list)[at++] = (int64_t)number[w] * WORD + __builtin_ctzll(left);
#pragma omp parallel for num_threads(ThreadsOnHost(arena->team, count)) schedule(static)
  for (int i = 0; i < count; i++)
    place[i] = word[place[i]].before + __builtin_popcountll(word[place[i]].members & (BitOf(index[i]) - 1));
  PetscCall(ArenaClose(&work));
  PetscFunctionReturn(0);
}
