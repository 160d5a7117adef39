/* The hash of a Mat's arrays.
   devices: cpu */
#include "sys/digest.h"
#include "solves.h"

enum { BYTES = 3000017 };
static unsigned char array[BYTES];

static bool EveryThirdTime(void *calls) { return ++*(int *)calls % 3 == 0; }

static uint64_t Hash(size_t bytes, int threads, int pauses)
{
  Digest digest = {.array = {array}, .bytes = {bytes}};
  int calls = 0;
  for (int k = 0; k < pauses; k++) DigestAdvance(&digest, threads, EveryThirdTime, &calls);
  DigestAdvance(&digest, threads, NULL, NULL);
  return digest.hash[0];
}

static PetscErrorCode IsTheSameWhateverTheThreadsAndPauses(void)
{
  PetscFunctionBeginUser;
  for (int i = 0; i < BYTES; i++) array[i] = (unsigned char)(256 * TestNoise(0, i, 0));
  const uint64_t due = Hash(BYTES, 1, 0);
  for (int k = 0; k < 12; k++) EXPECT(Hash(BYTES, 1 + k % 4, k) == due, "%d threads and %d pauses", 1 + k % 4, k);
  PetscFunctionReturn(0);
}

/* An array of zeros is the hardest for a hash that multiplies. */
static PetscErrorCode SeesEachBitAndEachExchange(void)
{
  enum { SIZE = 70001, TRIALS = 2000 };

  PetscFunctionBeginUser;
  PetscCall(PetscMemzero(array, SIZE));
  const uint64_t zeros = Hash(SIZE, 1, 0);
  uint64_t last = zeros;
  for (int trial = 0; trial < TRIALS; trial++) {
    const int at = SIZE - 1 - trial * (SIZE / TRIALS);
    array[at] = (unsigned char)(1 << (trial / 16 % 8));
    const uint64_t hash = Hash(SIZE, 1, 0);
    EXPECT(hash != zeros && hash != last, "a bit in byte %d goes unseen", at);
    last = hash;
    array[at] = 0;
  }
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(IsTheSameWhateverTheThreadsAndPauses), CASE(SeesEachBitAndEachExchange))
