/* The CPU's transpose, of matrices large enough for several threads.
   devices: cpu */
#include "backend/executor.h"
#include "harness.h"
#include "matrices.h"

enum { MAX_ENTRIES = 400000 };

/* A band of any width, with a few entries far from it, and some rows empty. Each value is the entry's number. */
static void Draw(unsigned seed, Csr *a)
{
  const double width = pow(a->columns, TestNoise(seed, 0, 1)), longest = (double)MAX_ENTRIES / a->rows;
  for (int i = 0; i < a->rows; i++) {
    a->rowptr[i + 1] = a->nnz + (int)((longest + 1) * TestNoise(seed, i, 2));
    for (int e = a->nnz; e < a->rowptr[i + 1]; e++) {
      const double reach = TestNoise(seed, e, 3) < 1e-4 ? a->columns : width;
      a->colidx[e] = (int)((double)i / a->rows * a->columns + reach * TestNoise(seed, e, 4)) % a->columns;
      a->values[e] = e;
    }
    a->nnz = a->rowptr[i + 1];
  }
}

/* Rising numbers within a row show that no entry comes twice. */
static PetscErrorCode ExpectTransposed(unsigned seed, const Csr *a, const Csr *t)
{
  PetscFunctionBeginUser;
  EXPECT(t->rowptr[0] == 0 && t->rowptr[t->rows] == a->nnz, "seed %u: entries are lost", seed);
  for (int j = 0; j < t->rows; j++)
    for (int at = t->rowptr[j]; at < t->rowptr[j + 1]; at++) {
      const int e = (int)t->values[at], i = t->colidx[at];
      EXPECT(a->colidx[e] == j && a->rowptr[i] <= e && e < a->rowptr[i + 1], "seed %u: entry %d has strayed", seed, e);
      EXPECT(at == t->rowptr[j] || t->values[at - 1] < e, "seed %u: row %d is out of order", seed, j);
    }
  PetscFunctionReturn(0);
}

static PetscErrorCode Create(int rows, int columns, Csr *m)
{
  *m = (Csr){.rows = rows, .owned = columns, .columns = columns};
  return PetscCalloc3(rows + 1, &m->rowptr, 2 * MAX_ENTRIES, &m->colidx, 2 * MAX_ENTRIES, &m->values);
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
    cpu->kernel[KERNEL_Transpose](cpu, k.t.nnz = k.a.nnz, &k);
    cpu->memory->close(cpu);
    PetscCall(ExpectTransposed(seed, &k.a, &k.t));
    PetscCall(PetscFree3(k.a.rowptr, k.a.colidx, k.a.values));
    PetscCall(PetscFree3(k.t.rowptr, k.t.colidx, k.t.values));
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(KeepsEveryEntryInOrder))
