/* Redundant execution: a solve's kernels can be computed twice and compared. Such a guarded kernel K is a function
   KItem() that stores only through Put(). Its plain form, which kernels.h derives, stores at once. Under a Guard it
   holds its results back, so that a second copy can be compared before anything is overwritten. */
#pragma once
#include "group.h"

enum { WRITES = 2 };

typedef struct {
  void *array; /* NULL if there is nothing to write */
  int at;
  Precision precision;
  double value;
} Write;

/* One lane's work on one item. */
typedef struct {
  Group group;
  double *sum;
  bool holds;
  Write write[WRITES];
} Work;

INLINE Work WorkOn(Group group, double *sum, bool holds)
{
  const Work work = {group, sum, holds, {{NULL, 0, FP64, 0}, {NULL, 0, FP64, 0}}};
  return work;
}

INLINE void Put(Work *work, int slot, void *array, int at, Precision precision, double value)
{
  const Write write = {array, at, precision, precision == FP32 ? (double)(float)value : value};
  if (work->holds) work->write[slot] = write;
  else Store(array, at, precision, value);
}

/* RUN_FIRST leaves its results in the scratch memory, and RUN_SECOND compares its own with them. */
typedef enum { RUN_ONCE, RUN_FIRST, RUN_SECOND, RUN_INTERLEAVED, RUN_PAIRED } RedundancyMode;

/* An injected fault. A negative bit is the top one of the exponent; any other is taken modulo the number's width. */
typedef struct {
  int item; /* or -1 for none */
  int slot, bit;
} Fault;

typedef struct {
  RedundancyMode mode;
  int zero;        /* added to the second copy's item, so that the compiler cannot merge the copies */
  double *scratch; /* WRITES doubles for each item */
  int *fault_flag;
  Fault fault;
} Guard;

INLINE double Flipped(double value, Precision precision, int bit)
{
  const int width = 8 * PrecisionBytes(precision), place = bit < 0 ? width - 2 : bit % width;
  if (precision == FP64) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof value);
    bits ^= (uint64_t)1 << place;
    memcpy(&value, &bits, sizeof value);
    return value;
  }
  float single = (float)value;
  uint32_t bits;
  memcpy(&bits, &single, sizeof single);
  bits ^= (uint32_t)1 << place;
  memcpy(&single, &bits, sizeof single);
  return (double)single;
}

/* Flips a bit in a value that the item writes, or in its first sum if it writes none. */
INLINE void InjectFault(const Fault *fault, int i, Work *work)
{
  Write *first = &work->write[0], *second = &work->write[1];
  if (i != fault->item || work->group.lane) return;
  if (fault->slot && second->array) second->value = Flipped(second->value, second->precision, fault->bit);
  else if (first->array) first->value = Flipped(first->value, first->precision, fault->bit);
  else work->sum[0] = Flipped(work->sum[0], FP64, fault->bit);
}

/* Which NaN an operation gives depends on the order of its operands, which a compiler may choose for each copy. */
INLINE bool Differ(double a, double b) { return a != b && (a == a || b == b); }

/* Stores the results that item i of n has held back, and returns whether the other copy differs. */
INLINE bool Settle(const Guard *guard, RedundancyMode mode, int i, int n, const Work *work, const Work *copy)
{
  bool differs = false;
  for (int slot = 0; slot < WRITES; slot++) {
    const Write w = work->write[slot];
    if (!w.array) continue;
    if (mode == RUN_FIRST) Store(guard->scratch + (int64_t)slot * n, i, w.precision, w.value);
    else Store(w.array, w.at, w.precision, w.value);
    if (mode == RUN_SECOND) differs |= Differ(w.value, Load(guard->scratch + (int64_t)slot * n, i, w.precision));
    if (mode >= RUN_INTERLEAVED) differs |= Differ(w.value, copy->write[slot].value);
  }
  return differs;
}
