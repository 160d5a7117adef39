/* Sets of global indices, on the host. */
#pragma once
#include "scope.h"

/* Lists the distinct ones among `count` indices, rising, and gives each its place in that list. None may be negative.
   Time and memory do not depend on how far apart they lie. */
PetscErrorCode ListDistinct(Scope *scope, int count, const int64_t index[], int place[], int *distinct, int64_t **list);
