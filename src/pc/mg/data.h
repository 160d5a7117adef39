/* What the files of PCYOKEMG share. */
#pragma once
#include "pc/contract.h"
#include "near_null_space.h"
#include "mat/abft.h"
#include "mat/import/device_mat.h"
#include "pc/amg/coarsen/given.h"
#include "pc/amg/hierarchy.h"
#include "pc/ams/ams.h"
#include <petsc/private/pcmgimpl.h>

enum { USUAL_COARSE_ROWS = 1000 };

/* PETSC_DECIDE for a number leaves the choice to Yoke. */
typedef struct {
  PCYokeMGHierarchy hierarchy;
  PCYokeMGCycle cycle;
  PCYokeMGCoarsening coarsening;
  PCYokeMGPrecision precision;
  PCYokeMGEffort effort;
  const SmootherType *smoother;
  PetscReal threshold, lag;
  PetscInt degree, aggressive_levels, max_levels, coarse_rows, energy_steps, dense_rows, found_modes;
  PetscBool reuse, reuse_interpolation;
  int hypre_type; /* that it stands in for; see stand_in.c */
} MultigridOptions;

/* Of the KSP's present solve, or its last. */
typedef struct {
  bool is_cg; /* one that hands the cycle its residuals */
  bool wants_symmetry, was_promoted;
  KSPNormType norm;
  double mark;         /* r.z, when it last fell well */
  int idle;            /* cycles since then */
  const char *advice;  /* that was last printed */
  char objection[192]; /* why the system has no solution, or empty */
} Solving;

/* See effort.c. It starts zeroed, and lasts until the PC is reset. */
typedef struct {
  PCYokeMGEffort raised_to;          /* AUTO until it has been */
  double condition, iterations_left; /* the estimates that last raised it */
  bool is_probed;
  bool has_tried_modes; /* on a scalar problem, to no avail */
  int found_count;
  Vec found[MAX_BLOCK]; /* modes, which come on top of the program's */
  int known_count;      /* of those, at the last set-up */
} Effort;

/* The rows that have only a diagonal, by the program's local numbers; see Hierarchy's `dirichlet`. */
typedef struct {
  int count, *row;
  double *inverse;
} DirichletRows;

typedef struct {
  PC_MG no_levels; /* first, since a program for GAMG may make calls that take the data for PCMG's */
  MultigridOptions options;
  Coordinates coordinates;
  Functions functions; /* as the last set-up found them */
  Effort effort;
  KSP coarse_solver; /* NULL unless the program has asked for one */
  Team *team;
  RowDistribution *distribution;
  DeviceMat *device_mat;
  int64_t version; /* the DeviceMat's, at the set-up */
  Hierarchy hierarchy;
  Given given;
  Ams ams;            /* in use if it has a gradient */
  Vec edge_vector[3]; /* as the program gave them */
  const char *lacks;  /* what it should have been told of the matrix of that version, or NULL */
  int64_t examined_version;
  DirichletRows dirichlet;
  LevelLog *level_log;                   /* its KSP's, during that one's set-up */
  AbftOp checked_cycle, checked_product; /* under -yoke_redundancy checksum */
  Arena *arena;                          /* for the vectors through which PCApply() passes */
  DVec in, out;
  Solving solve;
  bool needs_double; /* as the levels or a solve have shown */
  bool serves_yokes_ksp;
  int set_ups, kept_coarsening, kept_interpolation, kept_levels;
} PC_YokeMG;

/* The PC's data, or NULL if it has another type. */
PetscErrorCode PCYokeMGGetData(PC pc, PC_YokeMG **mg);

PetscErrorCode PCSetUp_YokeMG(PC pc);
PetscErrorCode PCView_YokeMG(PC pc, PetscViewer viewer);
PetscErrorCode PCSetFromOptions_YokeMG(PC pc, OptionItems PetscOptionsObject);
PetscErrorCode PCApply_YokeMG(PC pc, Vec x, Vec y);
PetscErrorCode PCMatApply_YokeMG(PC pc, Mat x, Mat y);
PetscErrorCode PCApplyTranspose_YokeMG(PC pc, Vec x, Vec y);
PetscErrorCode PCPreSolve_YokeMG(PC pc, KSP ksp, Vec b, Vec x);
PetscErrorCode PCPostSolve_YokeMG(PC pc, KSP ksp, Vec b, Vec x);

/* Makes `in` and `out`, unless they are there. */
PetscErrorCode PCYokeMGCreateVectors(PC pc);

/* PCYokeMGJudgeSolve() for one of PETSc's methods, whose vectors are the KSP's. It prints the objection. */
PetscErrorCode PCYokeMGJudgePetscsSolve(PC pc, KSP ksp);

/* Frees the hierarchy, and lets go of the matrix. */
PetscErrorCode PCYokeMGDropLevels(PC_YokeMG *mg);
PetscErrorCode PCYokeMGLeaveTeam(PC_YokeMG *mg);

/* The first row in which x has its least entry, in the program's numbering. Collective. */
PetscErrorCode FindLeastEntry(const PC_YokeMG *mg, const DVec *x, int64_t *row);

PCYokeMGEffort PCYokeMGPresentEffort(PC pc);

/* For a KSP that cannot tell how well the cycle suits Pmat: measures that by a few cycles, once, and raises the effort.
 * Collective. */
PetscErrorCode PCYokeMGProbe(PC pc, KSP ksp);

/* Finds the modes that the options or the effort call for, with the present hierarchy. Collective. */
PetscErrorCode PCYokeMGFindModes(PC pc, bool *has_found);

/* Whether there may be modes of little energy that the levels know nothing of. Half precision would blur them. */
bool PCYokeMGMayLackModes(const PC_YokeMG *mg);

PetscErrorCode EffortReset(Effort *effort);

/* For edge elements. The first makes or takes back the calls that programs for hypre make. The second checks what the
   program has given, and finds the edges' lengths. Collective. */
PetscErrorCode PCYokeMGComposeEdgeCalls(PC pc, bool composes);
PetscErrorCode PCYokeMGPrepareEdges(PC pc);
PetscErrorCode PCYokeMGForgetEdges(PC_YokeMG *mg);

/* See stand_in.c. The last gives a PC PETSc's own type, even if yokemg has taken that name. */
PetscErrorCode PCCreate_StandIn(PC pc);
PetscErrorCode PCYokeMGComposeHypreCalls(PC pc, bool composes);
PetscErrorCode PCSetOriginalType(PC pc, PCType type);
