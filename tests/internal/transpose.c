/* The CPU's transpose, of matrices large enough for several threads.
   devices: cpu */
#include "executor/executor.h"
#include "harness.h"
#include "matrices.h"

enum { MOST_ENTRIES = 400000 };

/* A band of any width, with a few entries far from it, and some rows empty. Each value is the entry's number. */
static void Draw(unsigned seed, Csr *a)
{
  const double width = pow(a->columns, TestNoise(seed, 0, 1)), longest = (double)MOST_ENTRIES / a->rows;
  for (int i = 0; i < a->rows; i++) {
    a->start[i + 1] = a->entries + (int)((longest + 1) * TestNoise(seed, i, 2));
    for (int e = a->entries; e < a->start[i + 1]; e++) {
      const double reach = TestNoise(seed, e, 3) < 1e-4 ? a->columns : width;
      a->column[e] = (int)((double)i / a->rows * a->columns + reach * TestNoise(seed, e, 4)) % a->columns;
      a->value[e] = e;
    }
    a->entries = a->start[i + 1];
  }
}

/* Rising numbers within a row show that no entry comes twice. */
static PetscErrorCode ExpectTransposed(unsigned seed, const Csr *a, const Csr *t)
{
  PetscFunctionBeginUser;
  EXPECT(t->start[0] == 0 && t->start[t->rows] == a->entries, "seed %u: entries are lost", seed);
  for (int j = 0; j < t->rows; j++)
    for (int at = t->start[j]; at < t->start[j + 1]; at++) {
      const int e = (int)t->value[at], i = t->column[at];
      EXPECT(a->column[e] == j && a->start[i] <= e && e < a->start[i + 1], "seed %u: entry %d has strayed", seed, e);
      EXPECT(at == t->start[j] || t->value[at - 1] < e, "seed %u: row %d is out of order", seed, j);
    }
  PetscFunctionReturn(0);
}

static PetscErrorCode Create(int rows, int columns, Csr *m)
{
  *m = (Csr){.rows = rows, .owned = columns, .columns = columns};
  return PetscCalloc3(rows + 1, &m->start, 2 * MOST_ENTRIES, &m->column, 2 * MOST_ENTRIES, &m->value);
}

static PetscErrorCode KeepsEveryEntryInOrder(void)
{
  PetscFunctionBeginUser;
  for (unsigned seed = 1; seed <= 24; seed++) {
    const int rows = (int)(50 * pow(2000, TestNoise(seed, 0, 5))), columns = (int)pow(1e5, TestNoise(seed, 0, 6));
    Executor *cpu = CpuExecutorOpen(1 + (int)seed % 5);
    TransposeArgs k;
    REQUIRE(cpu, "there is no executor");
    PetscCall(Create(rows, columns, &k.a));
    PetscCall(Create(columns, rows, &k.t));
    Draw(seed, &k.a);
    cpu->kernel[KERNEL_Transpose](cpu, k.t.entries = k.a.entries, &k);
    cpu->memory->close(cpu);
    PetscCall(ExpectTransposed(seed, &k.a, &k.t));
    PetscCall(PetscFree3(k.a.start, k.a.column, k.a.value));
    PetscCall(PetscFree3(k.t.start, k.t.column, k.t.value));
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(KeepsEveryEntryInOrder))
