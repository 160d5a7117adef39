#include "petsc.h"
#include "sys/faults/detector.h"

static int64_t RowsBefore(const Layout *layout, int p) { return layout->first[p] - layout->first[0]; }

static PetscInt LocalRows(const Layout *layout)
{
  const int last = layout->team->count - 1;
  return (PetscInt)(RowsBefore(layout, last) + layout->count[last]);
}

typedef struct {
  PetscInt *start, *column;
  double *value;
} Rows;

/* A void row becomes one of the scaled identity. A singular level gets a slightly larger diagonal, or a direct solver
   would divide the right-hand side's rounding by a pivot that is all rounding. */
static PetscErrorCode AppendPart(Arena *work, const LevelSetup *setup, int p, const CoarseSolver *solver,
                                 const Rows *rows)
{
  const CsrMatrix *a = &setup->a;
  const Csr *part = &a->part[p];
  const int64_t before = RowsBefore(a->rows, p);
  const double shift = solver->is_singular ? 1e-6 : 0;
  PetscInt at = rows->start[before];
  int *start, *column;
  double *value, *root;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, part->rows, &root));
  PetscCall(HOST_ARRAY(work, part->rows + 1, &start));
  PetscCall(HOST_ARRAY(work, part->nnz, &column));
  PetscCall(HOST_ARRAY(work, part->nnz, &value));
  Download(work->team, p, root, setup->inv_sqrt_diag.at[p], part->rows * sizeof *root);
  Download(work->team, p, column, part->colidx, part->nnz * sizeof *column);
  Download(work->team, p, value, part->values, part->nnz * sizeof *value);
  Download(work->team, p, start, part->rowptr, (part->rows + (size_t)1) * sizeof *start);
  for (int i = 0; i < part->rows; i++) {
    const bool is_void = root[i] == 0;
    const double scale = solver->scale[before + i];
    const PetscInt first = at;
    for (int e = start[i]; e < start[i + 1] && !is_void; e++) {
      rows->column[at] = (PetscInt)GlobalColumn(a, p, column[e]);
      rows->value[at++] = column[e] == i ? value[e] * (1 + shift) : value[e];
    }
    if (is_void) {
      rows->column[at] = (PetscInt)GlobalColumn(a, p, i);
      rows->value[at++] = scale != 0 ? 1 / (scale * fabs(scale)) : 1;
    }
    PetscCall(PetscSortIntWithScalarArray(at - first, rows->column + first, rows->value + first));
    rows->start[before + i + 1] = at;
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Export(Arena *work, const LevelSetup *setup, const CoarseSolver *solver, Mat *mat)
{
  const CsrMatrix *a = &setup->a;
  Team *team = work->team;
  const PetscInt count = LocalRows(a->rows);
  int64_t entries = count;
  Rows rows;

  PetscFunctionBegin;
  FOR_PARTS (team, p) entries += a->part[p].nnz;
  if (entries >= INT_MAX) FailOnLimit(team, 0);
  PetscCall(TeamCheck(team));
  PetscCall(HOST_ARRAY(work, count + 1, &rows.start));
  PetscCall(HOST_ARRAY(work, entries, &rows.column));
  PetscCall(HOST_ARRAY(work, entries, &rows.value));
  FOR_PARTS (team, p) PetscCall(AppendPart(work, setup, p, solver, &rows));
  PetscCall(TeamCheck(team));
  PetscCall(MatCreate(team->comm, mat));
  PetscCall(MatSetSizes(*mat, count, count, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSize(*mat, a->rows->block));
  PetscCall(MatSetType(*mat, MATAIJ));
  PetscCall(MatSeqAIJSetPreallocationCSR(*mat, rows.start, rows.column, rows.value));
  PetscCall(MatMPIAIJSetPreallocationCSR(*mat, rows.start, rows.column, rows.value));
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(const CoarseSolver *solver, bool transpose, const DVec *b, const DVec *x, DotProducts *dots)
{
  const Precision precision = b->precision;
  const Layout *layout = solver->layout;
  const PetscInt rows = LocalRows(layout);
  const double *scale = solver->scale, *solution;
  char *buffer = solver->buffer;
  double *right;

  PetscFunctionBegin;
  FOR_PARTS (layout->team, p)
    Download(layout->team, p, buffer + RowsBefore(layout, p) * PrecisionBytes(precision), b->at[p],
             (size_t)layout->count[p] * PrecisionBytes(precision));
  PetscCall(VecGetArrayWrite(solver->b, &right));
  for (PetscInt i = 0; i < rows; i++) right[i] = scale[i] != 0 ? Load(buffer, i, precision) / scale[i] : 0;
  PetscCall(VecRestoreArrayWrite(solver->b, &right));
  WITHOUT_FAULT_CHECKS(layout->team, (transpose ? KSPSolveTranspose : KSPSolve)(solver->ksp, solver->b, solver->x));
  PetscCall(VecGetArrayRead(solver->x, &solution));
  for (PetscInt i = 0; i < rows; i++) Store(buffer, i, precision, scale[i] != 0 ? solution[i] / fabs(scale[i]) : 0);
  PetscCall(VecRestoreArrayRead(solver->x, &solution));
  FOR_PARTS (layout->team, p)
    Upload(layout->team, p, x->at[p], buffer + RowsBefore(layout, p) * PrecisionBytes(precision),
           (size_t)layout->count[p] * PrecisionBytes(precision));
  if (dots) PetscCall(VectorDots(x, dots));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(void *solver, const DVec *b, const DVec *x, DotProducts *dots)
{
  return Solve(solver, false, b, x, dots);
}

static PetscErrorCode ApplyTranspose(void *solver, const DVec *b, const DVec *x, DotProducts *dots)
{
  return Solve(solver, true, b, x, dots);
}

PetscErrorCode CoarseSolverSetUp(Arena *arena, const LevelSetup *setup, CoarseSolver *solver, LinOp op[2])
{
  const Layout *layout = setup->a.rows;
  Arena *work;
  Mat mat;

  PetscFunctionBegin;
  PetscCall(CoarseSolverReset(solver));
  op[0] = (LinOp){Apply, solver, NULL};
  op[1] = (LinOp){ApplyTranspose, solver, NULL};
  solver->layout = layout;
  PetscCall(HOST_ARRAY(arena, LocalRows(layout), &solver->scale));
  PetscCall(ArenaHostMemory(arena, LocalRows(layout) * sizeof(double), &solver->buffer));
  FOR_PARTS (arena->team, p)
    Download(arena->team, p, solver->scale + RowsBefore(layout, p), setup->scale.at[p],
             layout->count[p] * sizeof(double));
  PetscCall(ArenaOpen(arena, &work));
  PetscCall(Export(work, setup, solver, &mat));
  PetscCall(ArenaClose(&work));
  PetscCall(MatCreateVecs(mat, &solver->x, &solver->b));
  PetscCall(KSPReset(solver->ksp));
  PetscCall(KSPSetOperators(solver->ksp, mat, mat));
  PetscCall(MatDestroy(&mat));
  PetscCall(KSPSetUp(solver->ksp));
  PetscFunctionReturn(0);
}

PetscErrorCode CoarseSolverReset(CoarseSolver *solver)
{
  PetscFunctionBegin;
  PetscCall(VecDestroy(&solver->b));
  PetscCall(VecDestroy(&solver->x));
  PetscFunctionReturn(0);
}
