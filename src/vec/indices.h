/* Sets of global indices, on the host. */
#pragma once
#include "sys/arena.h"

/* Lists the distinct ones among `count` indices, rising, and gives each its place in that list. None may be negative.
   Time and memory do not depend on how far apart they lie. */
PetscErrorCode ListDistinct(Arena *arena, int count, const int64_t index[], int place[], int *distinct, int64_t **list);
