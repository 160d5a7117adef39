/* Checksums of what is stored on the parts. An owner lists its arrays in a tour, which serves to checksum them, to
   check them, and to choose where an injected fault strikes. Nothing here communicates. */
#pragma once
#include "sys/arena.h"

typedef struct Visitor {
  const Team *team;
  /* Items of 4 or 8 bytes: floats or doubles if they are `real`, otherwise indices. */
  void (*visit)(struct Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real);
} Visitor;

typedef void ArrayLister(const void *owner, Visitor *visitor);

/* An empty field has nothing to visit. */
void VisitArray(Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real);
void VisitNumbers(Visitor *visitor, PartArrays field, const int count[], Precision precision);
void VisitIndices(Visitor *visitor, PartArrays field, const int count[]);

/* By part, modulo CHECKSUM_PRIME. */
typedef struct {
  int checksum[MAX_PARTS];
} Checksum;

/* Both wait for the parts. */
Checksum ChecksumOf(Team *team, ArrayLister *tour, const void *owner);
bool ChecksumMatches(Team *team, ArrayLister *tour, const void *owner, const Checksum *seal);
