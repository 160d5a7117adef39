/* Where this process sits among those on its node. */
#pragma once
#include <petscsys.h>
#include <stdbool.h>

/* A program may give PETSc only some of its job's ranks, as each member of an ensemble does. The others are strangers:
   they use the node too, but need not run PETSc, so nothing can be asked of them. */
typedef struct {
  int rank, ranks;         /* among those of PETSC_COMM_WORLD */
  int job_rank, job_ranks; /* among all the job's, as far as its launcher tells */
  bool has_strangers;
} Seat;

/* `node` has this node's ranks of PETSC_COMM_WORLD. Not collective. */
PetscErrorCode SeatFind(MPI_Comm node, Seat *seat);
