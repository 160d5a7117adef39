/* The hash by which a change of the program's arrays is noticed. The host takes it of them, and a part of its copy. */
#pragma once
#include "group.h"

enum { HASH_WORDS = 256, HASH_BYTES = HASH_WORDS * sizeof(uint64_t) };

/* NH of Black, Halevi, Krawczyk, Krovetz and Rogaway (1999): a block's hash is the sum of (low + key) (high + key) over
   its words, where word k has the key Mix(k). The words themselves are added too, since one factor of a product can be
   zero. */
INLINE uint64_t HashWord(uint64_t word, uint64_t key)
{
  const uint64_t keyed = word + key;
  return (keyed & UINT32_MAX) * (keyed >> 32) + word;
}

/* An array's hash is the sum of these, so its blocks can be taken in any order. A block's place is that of its first
   byte. The last may be short; it is padded with zeros, and its place is the array's end. */
INLINE uint64_t PlaceHash(uint64_t of_block, size_t place) { return Mix(of_block + Mix(place)); }

/* Item: a whole block. `array` has the bytes from `first` on, and is aligned to half a word. Sums the four quarters of
   the blocks' hashes. `shape` only tells the length of a block. */
typedef struct {
  Csr shape;
  const uint32_t *array;
  size_t first;
} HashBlocksArgs;

INLINE void HashBlocks(const HashBlocksArgs *k, int i, Group g, double sum[SUMS])
{
  uint64_t hash = 0;
  for (int w = g.lane; w < HASH_WORDS; w += g.lanes) {
    uint64_t word;
    memcpy(&word, __builtin_assume_aligned(k->array + 2 * ((size_t)i * HASH_WORDS + w), 4), sizeof word);
    hash += HashWord(word, Mix(w));
  }
  OVER_GROUP(g, hash, hash + other);
  hash = PlaceHash(hash, k->first + (size_t)i * HASH_BYTES);
  for (int s = 0; s < SUMS && !g.lane; s++) sum[s] += (double)(hash >> 16 * s & 0xFFFF);
}
