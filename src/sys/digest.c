#include "digest.h"
#include "backend/cpu/cpu.h"
#include <omp.h>

enum { PIECE_BYTES = 32 * HASH_BYTES };

static uint64_t keys[HASH_WORDS];

__attribute__((constructor)) static void MakeKeys(void)
{
  for (int k = 0; k < HASH_WORDS; k++) keys[k] = Mix(k);
}

/* Prefetches that are spread between the loads stall less than a burst of them. */
INLINE uint64_t HashBlock(const char *block)
{
  enum { RUN_WORDS = 32 };
  uint64_t sum = 0;
  for (int first = 0; first < HASH_WORDS; first += RUN_WORDS) {
    Prefetch(block + HASH_BYTES + first * sizeof(uint64_t), RUN_WORDS * sizeof(uint64_t));
#pragma omp simd reduction(+ : sum)
    for (int k = first; k < first + RUN_WORDS; k++) {
      uint64_t word;
      memcpy(&word, block + k * sizeof word, sizeof word);
      sum += HashWord(word, keys[k]);
    }
  }
  return sum;
}

VECTORIZED static uint64_t HashPiece(const char *array, size_t first, size_t end)
{
  uint64_t sum = 0;
  for (; first + HASH_BYTES <= end; first += HASH_BYTES) sum += PlaceHash(HashBlock(array + first), first);
  if (first == end) return sum;
  char padded[HASH_BYTES] = {0};
  memcpy(padded, array + first, end - first);
  return sum + PlaceHash(HashBlock(padded), end);
}

uint64_t DigestRange(const void *array, size_t first, size_t end) { return HashPiece(array, first, end); }

static int64_t Pieces(size_t bytes) { return (int64_t)((bytes + PIECE_BYTES - 1) / PIECE_BYTES); }

/* Pieces are numbered through all the arrays. */
static void AddPiece(const Digest *digest, int64_t piece, uint64_t hash[MAX_DIGEST_ARRAYS])
{
  int a = 0;
  while (piece >= Pieces(digest->bytes[a])) piece -= Pieces(digest->bytes[a++]);
  const size_t first = (size_t)piece * PIECE_BYTES;
  const size_t end = first + PIECE_BYTES < digest->bytes[a] ? first + PIECE_BYTES : digest->bytes[a];
  hash[a] += HashPiece(digest->array[a], first, end);
}

/* A device idles from the end of its work until the threads have stopped. So one of many does nothing but watch. */
void DigestAdvance(Digest *digest, int threads, bool (*stop)(void *context), void *context)
{
  enum { MIN_PIECES_FOR_THREADS = 16, SPARE_ONE_FROM = 8 };
  _Atomic int64_t next = digest->next;
  _Atomic bool stopped = false;
  uint64_t hash[MAX_DIGEST_ARRAYS] = {0};
  int64_t pieces = 0;

  for (int a = 0; a < MAX_DIGEST_ARRAYS; a++) pieces += Pieces(digest->bytes[a]);
  if (next >= pieces || (stop && stop(context))) return;
#pragma omp parallel num_threads(pieces - next < MIN_PIECES_FOR_THREADS ? 1 : threads) reduction(+ : hash)
  while (!stopped && next < pieces) {
    const bool watches = stop && omp_get_thread_num() == 0;
    const int64_t piece = watches && omp_get_num_threads() >= SPARE_ONE_FROM ? pieces : next++;
    if (piece < pieces) AddPiece(digest, piece, hash);
    if (watches && stop(context)) stopped = true;
  }
  digest->next = next;
  for (int a = 0; a < MAX_DIGEST_ARRAYS; a++) digest->hash[a] += hash[a];
}
