#include "rows.h"

static PetscErrorCode DownloadRows(Arena *arena, const CsrMatrix *m, int p, const Csr *rows, HostRows *host)
{
  const Team *team = arena->team;
  int *column;

  PetscFunctionBegin;
  host->rows = rows->rows;
  PetscCall(HOST_ARRAY(arena, rows->rows + 1, &host->start));
  Download(team, p, host->start, rows->rowptr, (rows->rows + (size_t)1) * sizeof(int));
  const int first = host->start[0], entries = host->start[rows->rows] - first;
  for (int i = 0; i <= rows->rows; i++) host->start[i] -= first;
  PetscCall(HOST_ARRAY(arena, entries, &column));
  PetscCall(HOST_ARRAY(arena, entries, &host->column));
  PetscCall(HOST_ARRAY(arena, entries, &host->value));
  Download(team, p, column, rows->colidx + first, entries * sizeof *column);
  Download(team, p, host->value, rows->values + first, entries * sizeof(double));
  if (team->executor[p]->failure) PetscFunctionReturn(0);
#pragma omp parallel for num_threads(ThreadsOnHost(team, entries)) schedule(static)
  for (int e = 0; e < entries; e++) host->column[e] = GlobalColumn(m, p, column[e]);
  PetscFunctionReturn(0);
}

PetscErrorCode SendRows(Arena *arena, const CsrMatrix *m, const Csr rows[], const CommPattern *out,
                        const CommPattern *in, HostRows received[])
{
  Team *team = arena->team;
  PartArrays lengths, columns = {{NULL}}, values = {{NULL}}, new_lengths, new_columns, new_values;
  CommPattern entries_out, entries_in;

  PetscFunctionBegin;
  PetscCall(ExchangeBuffersCreate(arena, out, sizeof(int), &lengths));
  PetscCall(CommPatternCreate(arena, &entries_out));
  FOR_PARTS (team, p) {
    HostRows sent;
    PetscCall(DownloadRows(arena, m, p, &rows[p], &sent));
    for (int i = 0; i < sent.rows; i++) ((int *)lengths.at[p])[i] = sent.start[i + 1] - sent.start[i];
    for (int q = 0; q <= team->total; q++) entries_out.offset[p][q] = sent.start[out->offset[p][q]];
    columns.at[p] = sent.column, values.at[p] = sent.value;
  }
  PetscCall(CommPatternInvert(arena, &entries_out, &entries_in));
  PetscCall(ExchangeBuffersCreate(arena, in, sizeof(int), &new_lengths));
  PetscCall(ExchangeBuffersCreate(arena, &entries_in, sizeof(int64_t), &new_columns));
  PetscCall(ExchangeBuffersCreate(arena, &entries_in, sizeof(double), &new_values));
  PetscCall(Exchange(team, out, lengths, in, new_lengths, sizeof(int)));
  PetscCall(Exchange(team, &entries_out, columns, &entries_in, new_columns, sizeof(int64_t)));
  PetscCall(Exchange(team, &entries_out, values, &entries_in, new_values, sizeof(double)));
  FOR_PARTS (team, p) {
    HostRows *r = &received[p];
    *r = (HostRows){.rows = CommPatternTotal(team, in, p), .column = new_columns.at[p], .value = new_values.at[p]};
    PetscCall(HOST_ARRAY(arena, r->rows + 1, &r->start));
    for (int i = 0; i < r->rows; i++) r->start[i + 1] = r->start[i] + ((const int *)new_lengths.at[p])[i];
  }
  PetscFunctionReturn(0);
}
