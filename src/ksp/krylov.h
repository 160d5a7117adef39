/* What the Krylov methods share. They see two operators and a test, and serve both the outer and the inner solves. */
#pragma once
#include "mat/linop.h"

typedef enum {
  KRYLOV_ITERATING,
  KRYLOV_STOPPED,  /* by the test */
  KRYLOV_VANISHED, /* the residual is too small to go on */
  KRYLOV_NOT_FINITE,
  KRYLOV_INDEFINITE_PC,
  KRYLOV_INDEFINITE_MAT,
  KRYLOV_BREAKDOWN
} KrylovStatus;

/* A method improves x, given r = b - A x. It takes at least one step, so the caller tests the first residual. */
typedef struct Krylov {
  const LinOp *a, *m;                       /* the matrix and the preconditioner */
  const DVec *x, *r;                        /* all vectors have room for the ghosts of the operators that read them */
  PetscErrorCode (*test)(struct Krylov *k); /* after each iteration; it may set the status */
  void *context;
  int iterations;
  double r_dot_r;
  KrylovStatus status;
} Krylov;

/* Vectors of one kind, each made when it is first asked for. */
typedef struct {
  Arena *arena;
  const Layout *layout;
  int width[MAX_PARTS];
  Precision precision;
  DVec **vector;
} Workspace;

/* With room for so many vectors, to which both operators can be applied. */
PetscErrorCode WorkspaceCreate(Arena *arena, const Layout *layout, Precision precision, const LinOp *a, const LinOp *m,
                               int capacity, Workspace *workspace);
PetscErrorCode WorkspaceGet(const Workspace *workspace, int k, const DVec **v);

/* x += alpha p and r -= alpha w, with the new r.r. */
PetscErrorCode KrylovUpdate(Krylov *k, double alpha, const DVec *p, const DVec *w);

/* x += M r, again and again. */
PetscErrorCode RichardsonSolve(Krylov *k, const DVec *z, const DVec *w);
