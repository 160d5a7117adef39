/* A binary max-heap of vertices, ordered by gain. Several heaps may share `gain` and `place`. */
#pragma once

typedef struct {
  int count, *vertex;
  const double *gain; /* by vertex */
  int *place;         /* by vertex; negative for one that is in no heap */
} Heap;

static inline void HeapPut(Heap *h, int at, int v)
{
  h->vertex[at] = v;
  h->place[v] = at;
}

/* Adds v, or moves it to where its new gain belongs. */
static inline void HeapUpdate(Heap *h, int v)
{
  int at = h->place[v] < 0 ? h->count++ : h->place[v];
  for (; at && h->gain[h->vertex[(at - 1) / 2]] < h->gain[v]; at = (at - 1) / 2)
    HeapPut(h, at, h->vertex[(at - 1) / 2]);
  while (at < h->count / 2) {
    int child = 2 * at + 1;
    if (child + 1 < h->count && h->gain[h->vertex[child + 1]] > h->gain[h->vertex[child]]) child++;
    if (h->gain[h->vertex[child]] <= h->gain[v]) break;
    HeapPut(h, at, h->vertex[child]);
    at = child;
  }
  HeapPut(h, at, v);
}

static inline int HeapPop(Heap *h)
{
  const int top = h->vertex[0], last = h->vertex[--h->count];
  if (h->count) {
    HeapPut(h, 0, last);
    HeapUpdate(h, last);
  }
  h->place[top] = -1;
  return top;
}

static inline void HeapClear(Heap *h)
{
  while (h->count) h->place[h->vertex[--h->count]] = -1;
}
