/* A hash of some arrays on the host. It can be taken a little at a time, while the host would only wait for a GPU. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_DIGEST_ARRAYS = 8 };

/* Starts zeroed. The arrays must stay as they are until it is finished. */
typedef struct Digest {
  const void *array[MAX_DIGEST_ARRAYS];
  size_t bytes[MAX_DIGEST_ARRAYS];
  uint64_t hash[MAX_DIGEST_ARRAYS]; /* of each array; the same whatever the threads and the pauses */
  int64_t next;                     /* the first piece that no thread has taken */
} Digest;

/* Hashes until it is finished or `stop`, which may be NULL, returns true. Only the calling thread calls `stop`, between
   pieces that take some microseconds. */
void DigestAdvance(Digest *digest, int threads, bool (*stop)(void *context), void *context);

/* What the bytes from `first` up to `end` add to an array's hash. Both lie between blocks, or at the array's end. */
uint64_t DigestRange(const void *array, size_t first, size_t end);
