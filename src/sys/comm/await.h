/* Waiting for other ranks without keeping them from the cores. A rank that has handed its rows to another's GPU spends
   nearly all its time here. */
#pragma once
#include <petscsys.h>
#include <stdbool.h>

PetscErrorCode Await(int count, MPI_Request requests[]);

/* Makes a nonblocking call, less its last argument, and awaits it: COLLECT(MPI_Ibarrier, comm). */
#define COLLECT(call, ...)                                                                                             \
  do {                                                                                                                 \
    MPI_Request request_;                                                                                              \
    PetscCallMPI(call(__VA_ARGS__, &request_));                                                                        \
    PetscCall(Await(1, &request_));                                                                                    \
  } while (0)

/* Whether `holds` is true on every rank. Collective. */
PetscErrorCode AllTrue(MPI_Comm comm, bool holds, bool *all_true);
