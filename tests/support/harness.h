/* A test program is a table of cases, which run on PETSC_COMM_WORLD with Yoke's types registered:

     static PetscErrorCode SolvesPoisson(void)
     {
       PetscFunctionBeginUser;
       ...
       EXPECT(iterations <= 30, "took %" PetscInt_FMT " iterations", iterations);
       PetscFunctionReturn(0);
     }

     TEST_MAIN(CASE(SolvesPoisson), CASE(...))

   Each case prints "pass NAME", "FAIL NAME: why" or "skip NAME: why". One that returns an error, or checks nothing,
   fails. Options that a case sets are gone in the next. -case NAME runs one case alone. */
#pragma once
#include <petscsys.h>

typedef struct {
  const char *name;
  PetscErrorCode (*run)(void);
} TestCase;

#define CASE(function)                                                                                                 \
  {                                                                                                                    \
#function, function                                                                                                \
  }

#define TEST_MAIN(...)                                                                                                 \
  int main(int argc, char **argv)                                                                                      \
  {                                                                                                                    \
    static const TestCase cases[] = {__VA_ARGS__};                                                                     \
    return TestMain(argc, argv, cases, PETSC_STATIC_ARRAY_LENGTH(cases));                                              \
  }

/* Fails the case unless the condition holds, and goes on. It neither communicates nor returns, so any rank may call it
   any number of times, and the ranks stay in step. The message is printf's, and is evaluated only on failure. */
#define EXPECT(condition, ...) ((condition) ? TestHeld() : TestFailed(__FILE__, __LINE__, __VA_ARGS__))

/* EXPECT for what the rest of the function depends on. Collective: all ranks return if it failed on any. */
#define REQUIRE(condition, ...)                                                                                        \
  do {                                                                                                                 \
    const int held_ = !!(condition);                                                                                   \
    int everywhere_ = held_;                                                                                           \
    EXPECT(held_, __VA_ARGS__);                                                                                        \
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &everywhere_, 1, MPI_INT, MPI_LAND, PETSC_COMM_WORLD));                   \
    if (!held_ || !everywhere_) PetscFunctionReturn(0);                                                                \
  } while (0)

/* Expects the call to return an error on this rank, with the given text in its message. */
#define EXPECT_ERROR(call, text)                                                                                       \
  do {                                                                                                                 \
    PetscCall(TestCatchErrors());                                                                                      \
    PetscCall(TestCheckError(__FILE__, __LINE__, (call), (text)));                                                     \
  } while (0)

/* Leaves the case, with a reason. All ranks must do so together. */
#define SKIP(...)                                                                                                      \
  do {                                                                                                                 \
    TestSkipped(__VA_ARGS__);                                                                                          \
    PetscFunctionReturn(0);                                                                                            \
  } while (0)

int TestMain(int argc, char **argv, const TestCase cases[], size_t count);
void TestHeld(void);
__attribute__((format(printf, 3, 4))) void TestFailed(const char file[], int line, const char format[], ...);
__attribute__((format(printf, 1, 2))) void TestSkipped(const char format[], ...);
PetscErrorCode TestCatchErrors(void);
PetscErrorCode TestCheckError(const char file[], int line, PetscErrorCode error, const char text[]);
