/* On a GPU, a thread for each row would scatter a warp's reads over as many cache lines as it has lanes. So a kernel
   that walks a row shares it among a group of lanes. On the CPU a group is one lane, and these functions vanish.

   All of a group's lanes must reach each call, and all get its result. */
#pragma once
#include "common.h"

typedef struct {
  int lane, lanes;
  unsigned mask; /* its lanes in their warp */
} Group;

INLINE Group OneLane(void)
{
  const Group g = {0, 1, 0};
  return g;
}

/* e + step, but at most INT_MAX, which is past the end of every row. A lane that steps off one of the last rows of the
   largest matrix would overflow otherwise. */
INLINE int EntryAfter(int e, int step) { return (e < INT_MAX - step ? e : INT_MAX - step) + step; }

/* NOLINTBEGIN(bugprone-macro-parentheses): e is being declared */

/* The lane's share of a row's entries. */
#define FOR_ENTRIES(e, m, i, g)                                                                                        \
  for (int e = EntryAfter((m).rowptr[i], (g).lane), e##_end = (m).rowptr[(i) + 1]; (e) < e##_end;                      \
       (e) = EntryAfter(e, (g).lanes))

/* The same, but all lanes take each step, so that they can call GroupPlace(). So e may be past the row's end. */
#define FOR_STEPS(e, start, end, g)                                                                                    \
  for (int e##_first = (start), e = EntryAfter(e##_first, (g).lane); e##_first < (end);                                \
       e##_first = EntryAfter(e##_first, (g).lanes), (e) = EntryAfter(e, (g).lanes))

/* NOLINTEND(bugprone-macro-parentheses) */

/* Declares arrays that a group's lanes share, in a kernel that has one item. */
#ifdef __CUDA_ARCH__
#define GROUP_SHARED __shared__
#else
#define GROUP_SHARED
#endif

#ifdef __CUDA_ARCH__
#define OVER_GROUP(g, x, combined)                                                                                     \
  for (int shift = (g).lanes / 2; shift > 0; shift /= 2) {                                                             \
    const auto other = __shfl_xor_sync((g).mask, x, shift);                                                            \
    (x) = (combined);                                                                                                  \
  }
#else
#define OVER_GROUP(g, x, combined) (void)(g)
#endif

INLINE double GroupSum(Group g, double x)
{
  OVER_GROUP(g, x, x + other);
  return x;
}

INLINE double GroupMax(Group g, double x)
{
  OVER_GROUP(g, x, other > x ? other : x);
  return x;
}

INLINE int GroupCount(Group g, int x)
{
  OVER_GROUP(g, x, x + other);
  return x;
}

/* Lets each lane read what the others have written. */
INLINE void GroupSync(Group g)
{
#ifdef __CUDA_ARCH__
  __syncwarp(g.mask);
#else
  (void)g;
#endif
}

/* Gives consecutive positions from *next on to the lanes that take one, in the order of the lanes. */
INLINE int GroupPlace(Group g, bool takes, int *next)
{
  const int first = *next;
#ifdef __CUDA_ARCH__
  const unsigned taking = (__ballot_sync(g.mask, takes) & g.mask) >> (__ffs((int)g.mask) - 1);
  *next += __popc(taking);
  return first + __popc(taking & ((1U << g.lane) - 1));
#else
  (void)g;
  *next += takes;
  return first;
#endif
}
