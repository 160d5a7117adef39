/* The CPU's loop for checksums, against the items that a GPU computes.
   devices: cpu */
#include "backend/executor.h"
#include "harness.h"
#include "matrices.h"

enum { MAX_WORDS = 80 * PAGE_WORDS };

/* Arrays that are empty, shorter than a page, of whole pages, or long enough for several threads. */
static int64_t Length(unsigned seed, int span)
{
  const int64_t any = (int64_t)(TestNoise(seed, span, 0) * MAX_WORDS);
  const int64_t lengths[] = {0, any % PAGE_WORDS, any - any % PAGE_WORDS, any};
  return lengths[(int)(4 * TestNoise(seed, span, 1))];
}

static PetscErrorCode SumsAsTheItemsDo(void)
{
  static Word words[SPANS + MAX_WORDS];
  Executor *cpu = CpuExecutorOpen(3);

  PetscFunctionBeginUser;
  REQUIRE(cpu, "there is no executor");
  for (int w = 0; w < SPANS + MAX_WORDS; w++) words[w] = Scramble(w);
  for (unsigned seed = 0; seed < 40; seed++) {
    SumWordsArgs k = {.before = seed % 2 ? cpu->sums : NULL};
    double expected[SUMS] = {0};
    int items = 0;
    for (int s = 0; s < SPANS; s++) {
      k.span[s] = (Span){words + s, s ? Length(seed, s) : 1 + seed};
      items += PAGE_ITEMS * (int)Pages(k.span[s].words);
    }
    for (int i = 0; i < items; i++) SumWords(&k, i, expected);
    cpu->kernel[KERNEL_SumWords](cpu, items, &k);
    EXPECT(cpu->sums[0] == expected[0], "seed %u: %.17g, not %.17g", seed, cpu->sums[0], expected[0]);
  }
  cpu->memory->close(cpu);
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(SumsAsTheItemsDo))
