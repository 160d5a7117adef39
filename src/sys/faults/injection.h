/* One seeded fault in the first iterations of a solve. */
#pragma once
#include "protection.h"
#include "checksum.h"

enum { FAULTY_ITERATIONS = 5 };

/* Zeroed, it injects nothing. */
typedef struct {
  bool is_pending, has_struck; /* on this rank */
  int part;
  bool is_stored;
  int bit;
  ArrayLister *stored;
  const void *owner;
  int64_t draws;
  int iteration, due;        /* the work before the first iteration is number 0 */
  int kernels, last_kernels; /* on that part, in this iteration and the one before */
  int countdown;             /* of kernels; negative until the iteration is due */
} Injection;

/* Chooses a part by its share of the rows, which begin at start[part]. `stored` lists the stored data. */
Injection InjectionPlan(const Protection *protection, const Team *team, const int64_t start[], ArrayLister *stored,
                        const void *owner);
void InjectionNextIteration(Injection *injection);

/* Before each guarded kernel, of n items on part p. If the time has come it flips a stored bit, or returns the fault
   that the kernel is to make. */
Fault InjectionBeforeKernel(Injection *injection, Team *team, int p, int n);
