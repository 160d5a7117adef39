/* The product of two matrices on parts. Each part fetches the rows of b for its ghosts of a, and then works alone. */
#include "indices.h"
#include "log.h"
#include "rows.h"

static PetscErrorCode FetchRows(Scope *scope, const Halo *halo, const Matrix *b, HostRows fetched[])
{
  Team *team = scope->team;
  int count[MOST_PARTS] = {0}, entries[MOST_PARTS];
  Csr picked[MOST_PARTS];

  PetscFunctionBegin;
  FOR_PARTS (team, p) count[p] = RouteTotal(team, &halo->out, p);
  const Field start = FieldCreate(scope, count, sizeof(int));
  FOR_PARTS (team, p) {
    picked[p] = (Csr){.rows = count[p], .start = start.at[p]};
    RUN(team, p, PickedLength, count[p], .a = b->part[p], .picked = picked[p], .index = halo->sent.at[p]);
  }
  FieldScan(team, start, count, entries);
  FOR_PARTS (team, p) {
    picked[p].column = PartArray(scope, p, entries[p], sizeof(int));
    picked[p].value = PartArray(scope, p, entries[p], sizeof(double));
    RUN(team, p, PickRows, count[p], .a = b->part[p], .picked = picked[p], .index = halo->sent.at[p]);
  }
  PetscCall(SendRows(scope, b, picked, &halo->out, &halo->in, fetched));
  PetscFunctionReturn(0);
}

/* The fetched rows keep b's numbers for the columns that b has, and the others are listed behind its ghosts. */
static PetscErrorCode UploadFetched(Scope *scope, const Matrix *b, int p, const HostRows *fetched, Csr *below,
                                    Indices *listed)
{
  const int entries = fetched->start[fetched->rows], owned = b->part[p].owned, ghosts = b->ghosts.count[p];
  int64_t *used, *list;
  int *column, *number, distinct, length = ghosts;

  PetscFunctionBegin;
  PetscCall(HOST_ARRAY(scope, entries, &column));
  PetscCall(ListDistinct(scope, entries, fetched->column, column, &distinct, &used));
  PetscCall(HOST_ARRAY(scope, distinct, &number));
  PetscCall(HOST_ARRAY(scope, (size_t)ghosts + distinct, &list));
  for (int g = 0; g < ghosts; g++) list[g] = b->ghosts.index[p][g];
  for (int i = 0, g = 0; i < distinct; i++) {
    const int64_t own = used[i] - b->columns->first[p];
    while (g < ghosts && list[g] < used[i]) g++;
    if (own >= 0 && own < owned) number[i] = (int)own;
    else if (g < ghosts && list[g] == used[i]) number[i] = owned + g;
    else if (length >= INT_MAX - 1 - owned) FailOnLimit(scope->team, p);
    else number[i] = owned + length, list[length++] = used[i];
  }
#pragma omp parallel for num_threads(ThreadsOnHost(scope->team, entries)) schedule(static)
  for (int e = 0; e < entries; e++) column[e] = number[column[e]];
  listed->count[p] = length, listed->index[p] = list;
  *below = (Csr){.rows = fetched->rows, .entries = entries};
  below->start = PartCopy(scope, p, fetched->start, fetched->rows + (int64_t)1, sizeof(int));
  below->column = PartCopy(scope, p, column, entries, sizeof(int));
  below->value = PartCopy(scope, p, fetched->value, entries, sizeof(double));
  PetscFunctionReturn(0);
}

PetscErrorCode ProductBegin(Scope *scope, const Matrix *a, const Matrix *b, Product *product)
{
  Indices listed = b->ghosts;
  HostRows fetched[MOST_PARTS];

  PetscFunctionBegin;
  if (a->halo->ghosts) PetscCall(FetchRows(scope, a->halo, b, fetched));
  FOR_PARTS (scope->team, p) {
    product->part[p] = (Factors){.a = a->part[p], .b = b->part[p]};
    if (a->halo->ghosts) PetscCall(UploadFetched(scope, b, p, &fetched[p], &product->part[p].below, &listed));
  }
  product->numbering = NumberingOf(b->columns, listed);
  PetscFunctionReturn(0);
}

PetscErrorCode MatrixProduct(Scope *scope, const Matrix *a, int longest, const Matrix *b, Pattern *pattern, Matrix *c)
{
  Team *team = scope->team;
  ProductRowsArgs k[MOST_PARTS];
  Product product;
  Scope *work;

  PetscFunctionBegin;
  PetscCall(ScopeOpen(scope, &work));
  PetscCall(ProductBegin(work, a, b, &product));
  MatrixBegin(a->rows, b->columns, pattern, c);
  c->is_ragged = b->is_ragged;
  FOR_PARTS (team, p) {
    c->part[p].columns += product.numbering.listed.count[p];
    k[p] = (ProductRowsArgs){.f = product.part[p],
                             .c = c->part[p],
                             .longest = longest,
                             .run = b->is_ragged ? 1 : b->columns->block,
                             .a_block = a->rows->block,
                             .b_block = b->rows->block};
    if (!pattern->known) TeamRun(team, p, KERNEL_ProductLength, a->part[p].rows, &k[p]);
  }
  MatrixAllocate(scope, pattern, c);
  FOR_PARTS (team, p) {
    k[p].c = c->part[p];
    TeamRun(team, p, KERNEL_ProductRows, a->part[p].rows, &k[p]);
    /* An estimate, from the mean length of b's rows. */
    PetscCall(LogWork(2.0 * a->part[p].entries * b->part[p].entries / PetscMax(b->part[p].rows, 1), 0));
  }
  PetscCall(MatrixRelabel(scope, &product.numbering, c));
  PetscCall(ScopeClose(&work));
  PetscFunctionReturn(0);
}
