/* The hash by which a change of the program's arrays is noticed. The host takes it of them, and a part of its copy. */
#pragma once
#include "group.h"

enum { HASH_WORDS = 256, HASH_BYTES = HASH_WORDS * sizeof(uint64_t) };

typedef uint64_t __attribute__((may_alias)) LongWord;

/* NH of Black, Halevi, Krawczyk, Krovetz and Rogaway (1999): a block's hash is the sum of (low + key) (high + key) over
   its words, where word k has the key Mix(k). The words themselves are added too, since one factor of a product can be
   zero. */
INLINE uint64_t HashWord(uint64_t word, uint64_t key)
{
  const uint64_t keyed = word + key;
  return (keyed & UINT32_MAX) * (keyed >> 32) + word;
}

/* An array's hash is the sum of these, so its blocks can be taken in any order. The last one is padded with zeros. */
INLINE uint64_t PlaceHash(uint64_t of_block, size_t first, size_t bytes)
{
  return Mix(of_block + Mix(first + HASH_BYTES <= bytes ? first : bytes));
}

/* Item: a block of an array of 4 or 8 bytes to an entry. Sums the four quarters of their hashes. `shape` only tells the
   length of a block. */
typedef struct {
  Csr shape;
  const void *array;
  size_t bytes;
} HashBlocksArgs;

INLINE void HashBlocks(const HashBlocksArgs *k, int i, Group g, double sum[SUMS])
{
  const size_t first = (size_t)i * HASH_BYTES;
  uint64_t hash = 0;
  for (int w = g.lane; w < HASH_WORDS; w += g.lanes) {
    const size_t at = first + w * sizeof(uint64_t);
    const char *place = (const char *)k->array + (at < k->bytes ? at : 0);
    hash += HashWord(at + 8 <= k->bytes ? *(const LongWord *)place
                     : at < k->bytes    ? *(const uint32_t *)place
                                        : 0,
                     Mix(w));
  }
  OVER_GROUP(g, hash, hash + other);
  hash = PlaceHash(hash, first, k->bytes);
  for (int s = 0; s < SUMS && !g.lane; s++) sum[s] += (double)(hash >> 16 * s & 0xFFFF);
}
