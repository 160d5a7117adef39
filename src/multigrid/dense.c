#include "dense.h"
#include "parts/log.h"
#include <petscblaslapack.h>

enum { N = MOST_DENSE_ROWS };

/* The whole level, on every rank. Matrices are stored by columns. */
typedef struct {
  double a[N][N], scale[N], magnitude[N];
} Dense;

static PetscErrorCode Gather(Scope *work, const Matrix *a, const Stage *stage, Dense *dense)
{
  Team *team = work->team;

  PetscFunctionBegin;
  FOR_PARTS (team, p) {
    const Csr *part = &a->part[p];
    const int64_t first = a->rows->first[p];
    int start[N + 1] = {0}, *column;
    double *value;
    PetscCall(HOST_ARRAY(work, part->entries, &column));
    PetscCall(HOST_ARRAY(work, part->entries, &value));
    Download(team, p, column, part->column, part->entries * sizeof *column);
    Download(team, p, value, part->value, part->entries * sizeof *value);
    Download(team, p, start, part->start, (part->rows + (size_t)1) * sizeof *start);
    Download(team, p, dense->scale + first, stage->scale.at[p], part->rows * sizeof(double));
    Download(team, p, dense->magnitude + first, stage->magnitude.at[p], part->rows * sizeof(double));
    for (int i = 0; i < part->rows; i++)
      for (int e = start[i]; e < start[i + 1]; e++) dense->a[GlobalColumn(a, p, column[e])][first + i] = value[e];
  }
  PetscCall(TeamCheck(team));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dense, sizeof *dense / sizeof(double), MPI_DOUBLE, MPI_SUM, team->comm));
  PetscFunctionReturn(0);
}

/* Replaces a by its inverse. Scaled by the magnitudes, its rounding noise has a known size, which tells the null space
   from merely small singular values. On the null space the inverse is made the identity, to keep it definite. */
static PetscErrorCode Invert(Scope *work, int n, Dense *dense)
{
  enum { WORK = 16 * N };
  struct {
    double u[N][N], vt[N][N], sigma[N], work[WORK], unit[N];
  } * s;
  PetscBLASInt size = n, stride = N, work_size = WORK, info;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, 1, &s));
  for (int i = 0; i < n; i++) s->unit[i] = dense->scale[i] != 0 ? 1 / sqrt(dense->magnitude[i]) : 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) dense->a[j][i] = copysign(s->unit[i], dense->scale[i]) * dense->a[j][i] * s->unit[j];
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKgesvd", LAPACKgesvd_("A", "A", &size, &size, dense->a[0], &stride, s->sigma, s->u[0], &stride,
                                            s->vt[0], &stride, s->work, &work_size, &info));
  PetscCall(PetscFPTrapPop());
  PetscCheck(!info, work->team->comm, PETSC_ERR_LIB, "LAPACK found no singular values for the last level");

  for (int k = 0; k < n; k++) {
    const bool null = s->sigma[k] <= 10 * NOISE_LEVEL;
    for (int j = 0; j < n; j++) s->u[k][j] = null ? s->vt[j][k] : s->u[k][j] / s->sigma[k];
  }
  for (int i = 0; i < n; i++) s->unit[i] = dense->scale[i] != 0 ? s->unit[i] / fabs(dense->scale[i]) : 0;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += s->vt[i][k] * s->u[k][j];
      dense->a[j][i] = s->unit[i] * sum * s->unit[j];
    }
  PetscFunctionReturn(0);
}

static PetscErrorCode UploadRows(Scope *scope, Scope *work, const Layout *layout, const Dense *dense, Matrix *inverse)
{
  const int n = (int)layout->size;
  Numbering numbering = {.count = {0}};
  Halo *halo = NULL;
  int start[N + 1], *column;
  double *value;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(work, n * n, &column));
  PetscCall(HOST_ARRAY(work, n * n, &value));
  for (int i = 0; i <= n; i++) start[i] = i * n;
  for (int e = 0; e < n * n; e++) column[e] = e % n, value[e] = dense->a[e % n][e / n];
  *inverse = (Matrix){.rows = layout, .columns = layout};
  FOR_PARTS (scope->team, p) {
    Csr *part = &inverse->part[p];
    *part = (Csr){.rows = layout->count[p], .entries = layout->count[p] * n};
    part->start = PartCopy(scope, p, start, part->rows + 1, sizeof *start);
    part->column = PartCopy(scope, p, column, part->entries, sizeof *column);
    part->value = PartCopy(scope, p, value + layout->first[p] * n, part->entries, sizeof *value);
    numbering.count[p] = n;
  }
  PetscCall(MatrixRelabel(scope, &numbering, inverse));
  PetscCall(MatrixUseHalo(scope, &halo, inverse));
  PetscFunctionReturn(0);
}

PetscErrorCode InvertDensely(Scope *scope, const Matrix *a, const Stage *stage, Matrix *inverse)
{
  Dense *dense;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  PetscCall(HOST_ARRAY(work, 1, &dense));
  PetscCall(Gather(work, a, stage, dense));
  PetscCall(Invert(work, (int)a->rows->size, dense));
  PetscCall(UploadRows(scope, work, a->rows, dense, inverse));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}

PetscErrorCode SolveDensely(const Level *level, Precision precision, bool transpose)
{
  const Matrix *inverse = &level->inverse[transpose];
  Team *team = level->layout->team;

  PetscFunctionBegin;
  PetscCall(HaloExchange(inverse->halo, level->b, precision));
  FOR_PARTS (team, p) {
    RUN(team, p, DenseSolve, inverse->part[p].rows, .inverse = inverse->part[p], .precision = precision,
        .b = level->b.at[p], .x = level->x.at[p]);
    PetscCall(LogWork(2.0 * inverse->part[p].entries, 12.0 * inverse->part[p].entries));
  }
  PetscFunctionReturn(0);
}
