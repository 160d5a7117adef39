/* The CPU's loops for redundant execution; see kernels/redundant.h. */
#include "cpu.h"

/* Works on the items from `first` to `end` of n. Leaves each copy's sums, and returns whether any result differs. */
typedef bool Range(const void *arguments, const Guard *guard, int first, int end, int n, ChunkSums sums[2]);

/* The interleaved mode gets a loop of its own, in which the mode is a constant, so that it can be vectorized. */
#define DEFINE_RANGE(name)                                                                                             \
  INLINE bool name##Loop(const name##Args *k, const Guard *guard, RedundancyMode mode, int first, int end, int n,      \
                         ChunkSums sums[2])                                                                            \
  {                                                                                                                    \
    const bool has_fault = mode != RUN_FIRST && guard->fault.item >= first && guard->fault.item < end;                 \
    int differs = 0;                                                                                                   \
    for (int i = first; i < end; i++) {                                                                                \
      Work work = WorkOn(OneLane(), sums[0], true), copy = WorkOn(OneLane(), sums[1], true);                           \
      name##Item(k, i, &work);                                                                                         \
      if (mode == RUN_INTERLEAVED) name##Item(k, i + guard->zero, &copy);                                              \
      if (has_fault) InjectFault(&guard->fault, i, &work);                                                             \
      differs |= Settle(guard, mode, i, n, &work, &copy);                                                              \
    }                                                                                                                  \
    return differs;                                                                                                    \
  }                                                                                                                    \
  static bool name##Range(const void *arguments, const Guard *given, int first, int end, int n, ChunkSums out[2])      \
  {                                                                                                                    \
    const name##Args k = *(const name##Args *)arguments;                                                               \
    const Guard guard = *given;                                                                                        \
    ChunkSums sums[2] = {{0}};                                                                                         \
    const bool differs = guard.mode == RUN_INTERLEAVED ? name##Loop(&k, &guard, RUN_INTERLEAVED, first, end, n, sums)  \
                                                       : name##Loop(&k, &guard, guard.mode, first, end, n, sums);      \
    memcpy(out, sums, sizeof sums);                                                                                    \
    return differs;                                                                                                    \
  }
GUARDED_KERNELS(DEFINE_RANGE)

/* Chunk c's sums are at c, and those of its second copy at chunks + c. The first run goes through the chunks backward,
   so that the two runs of a chunk usually fall to different threads. */
static void RunChunks(Range *range, int n, const void *arguments, const Guard *guard, ChunkSums *sums)
{
  const int chunks = Chunks(n, CHUNK);
#pragma omp for schedule(static)
  for (int turn = 0; turn < chunks; turn++) {
    const int c = guard->mode == RUN_FIRST ? chunks - 1 - turn : turn;
    ChunkSums found[2];
    if (range(arguments, guard, c * CHUNK, c == chunks - 1 ? n : (c + 1) * CHUNK, n, found))
      CpuFlagFault(guard->fault_flag);
    memcpy(sums[guard->mode == RUN_FIRST ? chunks + c : c], found[0], sizeof(ChunkSums));
    if (guard->mode == RUN_INTERLEAVED) memcpy(sums[chunks + c], found[1], sizeof(ChunkSums));
  }
}

/* CPU threads share no registers, so the paired mode makes two runs and compares them through the scratch memory. */
static void RunGuarded(Executor *executor, Range *range, bool gives_sums, int n, const void *arguments,
                       const Guard *guard)
{
  const int chunks = Chunks(n, CHUNK);
  ChunkSums *sums = CpuChunkSums(executor, 2 * chunks);
  Guard first = *guard, second = *guard;
  if (!sums) return;
  first.mode = RUN_FIRST;
  second.mode = RUN_SECOND;
#pragma omp parallel num_threads(ThreadsFor(executor, chunks))
  {
    if (guard->mode == RUN_PAIRED) RunChunks(range, n, arguments, &first, sums);
    RunChunks(range, n, arguments, guard->mode == RUN_PAIRED ? &second : guard, sums);
  }
  if (!gives_sums || guard->mode == RUN_FIRST) return;
  for (int c = 0; c < chunks && guard->mode != RUN_ONCE; c++)
    for (int s = 0; s < SUMS; s++) *guard->fault_flag |= Differ(sums[c][s], sums[chunks + c][s]);
  CpuAddSums(executor, chunks);
}

#define DEFINE_GUARDED(name)                                                                                           \
  static void Guarded##name(Executor *executor, int n, const void *arguments, const Guard *guard)                      \
  {                                                                                                                    \
    RunGuarded(executor, name##Range, GivesSums(KERNEL_##name, arguments), n, arguments, guard);                       \
  }
GUARDED_KERNELS(DEFINE_GUARDED)

void CpuFillGuardedKernels(Executor *executor)
{
#define TABLE_ENTRY(name) executor->guarded[KERNEL_##name] = Guarded##name;
  GUARDED_KERNELS(TABLE_ENTRY)
}
