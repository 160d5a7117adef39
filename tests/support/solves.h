/* Systems with known solutions, and solvers made from option strings. */
#pragma once
#include "harness.h"
#include "matrices.h"
#include <yoke.h>

#define TEST_YOKE "-ksp_type yokecg -pc_type yokemg "

/* The three ways to a cycle: yokecg, yokeir and PETSc's cg. */
enum { TEST_YOKECG, TEST_YOKEIR, TEST_PETSC_CG, TEST_METHODS };
extern const char *const test_methods[TEST_METHODS];

/* b is A times the solution. Solves leave their answer in x. */
typedef struct {
  Mat A;
  Vec solution, b, x;
} TestSystem;

/* Takes over A. The solution is noise between 1 and 2, less its part in A's null space. */
PetscErrorCode TestSystemCreate(Mat A, TestSystem *system);
PetscErrorCode TestSystemOnGrid(TestGrid grid, TestSystem *system);
PetscErrorCode TestSystemDestroy(TestSystem *system);

/* Makes b fit again after a change to A or to the solution. */
PetscErrorCode TestSystemRefresh(TestSystem *system);

/* A solver with options of its own, under a prefix. Before them come -ksp_rtol 1e-10 and -ksp_max_it 500. */
__attribute__((format(printf, 4, 5))) PetscErrorCode TestSolver(Mat A, Mat P, KSP *ksp, const char options[], ...);

/* Gives the solver more options. */
PetscErrorCode TestSetOptions(KSP ksp, const char options[]);

typedef struct {
  KSPConvergedReason reason;
  PetscInt iterations;
  PetscInt cycles; /* the same, but for yokeir the inner ones */
  PetscReal error; /* of x against the solution, by TestDistance() */
  char text[512];  /* all this and the solver's options, for messages */
} TestOutcome;

PetscErrorCode TestSolve(KSP ksp, TestSystem *system, TestOutcome *outcome);

/* One solve by a solver made for it. */
__attribute__((format(printf, 3, 4))) PetscErrorCode TestSolveOnce(TestSystem *system, TestOutcome *outcome,
                                                                   const char options[], ...);

/* The largest difference, relative to the largest entry of the reference unless that is 0. A NaN makes it infinite. */
PetscErrorCode TestDistance(Vec v, Vec reference, PetscReal *distance);

/* With rtol 1e-10, an error of 1e-7 leaves room for a weak preconditioner. */
#define EXPECT_SOLVED(outcome, most_iterations)                                                                        \
  EXPECT((outcome).reason > 0 && (outcome).error <= 1e-7 && (outcome).iterations <= (most_iterations),                 \
         "%s; a right answer was due within %d", (outcome).text, (int)(most_iterations))

#define EXPECT_REASON(outcome, due)                                                                                    \
  EXPECT((outcome).reason == (due), "%s; %s was due", (outcome).text, KSPConvergedReasons[due])

/* Whether KSPView() prints the text. Collective. */
PetscErrorCode TestViewHas(KSP ksp, const char text[], bool *has);

#define EXPECT_VIEW(ksp, text, due)                                                                                    \
  do {                                                                                                                 \
    bool has_ = false;                                                                                                 \
    PetscCall(TestViewHas(ksp, text, &has_));                                                                          \
    EXPECT(has_ == (due), "the view %s \"%s\"", has_ ? "has" : "lacks", text);                                         \
  } while (0)

/* Solves, and tells whether the text appeared on the standard error. Collective. */
PetscErrorCode TestSolveAndListen(KSP ksp, TestSystem *system, TestOutcome *outcome, const char text[], bool *heard);

/* KSPCG and yokecg with the same options. */
typedef struct {
  KSP both[2]; /* PETSc's, then Yoke's */
  bool transpose;
  TestOutcome outcome; /* of Yoke's last solve */
} TestPair;

__attribute__((format(printf, 4, 5))) PetscErrorCode TestPairCreate(Mat A, Mat P, TestPair *pair, const char options[],
                                                                    ...);
PetscErrorCode TestPairDestroy(TestPair *pair);

/* Solves with both from the guess in x, and leaves Yoke's answer there. Expects the same reason and count, and the same
   history and answer to the relative tolerance. */
#define EXPECT_AGREEMENT(pair, system, tolerance) PetscCall(TestCompare(__FILE__, __LINE__, pair, system, tolerance))
PetscErrorCode TestCompare(const char file[], int line, TestPair *pair, TestSystem *system, PetscReal tolerance);

/* Tolerances for EXPECT_AGREEMENT. A cycle in float is not quite linear, so flexible CG parts from plain CG sooner. */
#define TEST_DOUBLE_MATCH 1e-6
#define TEST_FLOAT_MATCH 1e-2

/* The number of rows and nonzeros on each level of the solver's yokemg; zeros follow the last. */
enum { TEST_MAX_LEVELS = 32 };
typedef struct {
  PetscInt64 count, rows[TEST_MAX_LEVELS], nonzeros[TEST_MAX_LEVELS];
} TestLevels;

PetscErrorCode TestGetLevels(KSP ksp, TestLevels *levels);

/* The nonzeros of all levels over the finest's. */
double TestComplexity(const TestLevels *levels);
