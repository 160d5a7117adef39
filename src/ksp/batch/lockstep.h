/* Krylov methods on a batch of right-hand sides. Each column has a recurrence of its own, and all take their steps
   together. A column that has stopped takes steps of length 0. All of these are collective. */
#pragma once
#include "ksp/system.h"
#include "vec/batch.h"

typedef enum {
  COLUMN_ITERATING,
  COLUMN_CLAIMS, /* its recurrence has met the tolerance */
  COLUMN_CONVERGED,
  COLUMN_LEFT,  /* to an ordinary solve, from its present x */
  COLUMN_FAILED /* the same, from the program's guess */
} ColumnState;

typedef struct {
  System *system;
  Arena *arena;
  Hierarchy *hierarchy; /* or NULL for Jacobi's method or none */
  Precision precision;  /* of the cycle's vectors */
  ByColumn unit;        /* see BatchCycle() */
  DVec b, x, r, z, p, w;
  DVec spare; /* only for a null space with vectors */
  int its, max_its;
  ColumnState state[BATCH];
  int its_of[BATCH];
  ByColumn tolerance, norm; /* in the KSP's norm */
  ByColumn best;            /* the norm when it last fell well, */
  int best_at[BATCH];       /* and that iteration */
} Lockstep;

/* A batch of doubles with room for Amat's ghosts. */
DVec LockstepBatch(const Lockstep *l, Arena *arena);

/* y = A x + u */
PetscErrorCode LockstepMultiply(const Lockstep *l, const DVec *y, Term x, Term u);

/* z = M r, without its part in the null space. The dots may be NULL. */
PetscErrorCode LockstepPrecondition(const Lockstep *l, const DVec *r, const DVec *z, BatchDots *dots);

/* Takes the norms after another iteration, and stops the columns that call for it. */
void LockstepReport(Lockstep *l, ByColumn norm);

int LockstepCount(const Lockstep *l, ColumnState state);
static inline bool LockstepGoesOn(const Lockstep *l)
{
  return l->its < l->max_its && LockstepCount(l, COLUMN_ITERATING);
}

/* Both start from the true residual r, while LockstepGoesOn(). `dots` ask for z.r. Unless the norm is the
   unpreconditioned one, z is M r already and they are its. GMRES ends at its restart. */
PetscErrorCode LockstepCG(Lockstep *l, BatchDots dots);
PetscErrorCode LockstepGMRES(Lockstep *l, int restart);
