#include "rows.h"

static PetscErrorCode DownloadRows(Arena *arena, const CsrMatrix *m, int p, const Csr *rows, HostRows *host)
{
  const Team *team = arena->team;
  int *column;

  PetscFunctionBegin;
  host->rows = rows->rows;
  PetscCall(HOST_ARRAY(arena, rows->rows + 1, &host->rowptr));
  Download(team, p, host->rowptr, rows->rowptr, (rows->rows + (size_t)1) * sizeof(int));
  const int first = host->rowptr[0], entries = host->rowptr[rows->rows] - first;
  for (int i = 0; i <= rows->rows; i++) host->rowptr[i] -= first;
  PetscCall(HOST_ARRAY(arena, entries, &column));
  PetscCall(HOST_ARRAY(arena, entries, &host->colidx));
  PetscCall(HOST_ARRAY(arena, entries, &host->values));
  Download(team, p, column, rows->colidx + first, entries * sizeof *column);
  Download(team, p, host->values, rows->values + first, entries * sizeof(double));
  if (team->executor[p]->failure) PetscFunctionReturn(0);
#pragma omp parallel for num_threads(ThreadsOnHost(team, entries)) schedule(static)
  for (int e = 0; e < entries; e++) host->colidx[e] = GlobalColumn(m, p, column[e]);
  PetscFunctionReturn(0);
}

PetscErrorCode SendRows(Arena *arena, const CsrMatrix *m, const Csr rows[], const CommPattern *out,
                        const CommPattern *in, HostRows received[])
{
  Team *team = arena->team;
  PartArrays lengths = {{NULL}}, columns = {{NULL}}, values = {{NULL}}, new_lengths, new_columns, new_values;
  CommPattern entries_out, entries_in;

  PetscFunctionBegin;
  PetscCall(CommPatternCreate(arena, &entries_out));
  FOR_PARTS (team, p) {
    HostRows sent;
    int *length;
    PetscCall(DownloadRows(arena, m, p, &rows[p], &sent));
    PetscCall(HOST_ARRAY(arena, sent.rows, &length));
    for (int i = 0; i < sent.rows; i++) length[i] = sent.rowptr[i + 1] - sent.rowptr[i];
    for (int q = 0; q <= team->total; q++) entries_out.offset[p][q] = sent.rowptr[out->offset[p][q]];
    lengths.at[p] = length;
    columns.at[p] = sent.colidx;
    values.at[p] = sent.values;
  }
  PetscCall(CommPatternInvert(arena, &entries_out, &entries_in));
  PetscCall(Exchange(arena, out, lengths, in, sizeof(int), &new_lengths));
  PetscCall(Exchange(arena, &entries_out, columns, &entries_in, sizeof(int64_t), &new_columns));
  PetscCall(Exchange(arena, &entries_out, values, &entries_in, sizeof(double), &new_values));
  FOR_PARTS (team, p) {
    HostRows *r = &received[p];
    *r = (HostRows){.rows = CommPatternTotal(team, in, p), .colidx = new_columns.at[p], .values = new_values.at[p]};
    PetscCall(HOST_ARRAY(arena, r->rows + 1, &r->rowptr));
    for (int i = 0; i < r->rows; i++) r->rowptr[i + 1] = r->rowptr[i] + ((const int *)new_lengths.at[p])[i];
  }
  PetscFunctionReturn(0);
}
