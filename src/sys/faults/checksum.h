/* Checksums of what is stored on the parts. They are taken only under -yoke_redundancy. Nothing here communicates. */
#pragma once
#include "sys/arena.h"

typedef struct Visitor {
  const Team *team;
  /* Items of 4 or 8 bytes: floats or doubles if they are `real`, otherwise indices. */
  void (*visit)(struct Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real);
} Visitor;

/* An owner lists its arrays in one of these. That serves to checksum them, and to choose where an injected fault
   strikes. */
typedef void ArrayLister(const void *owner, Visitor *visitor);

/* An array may be NULL. */
void VisitArray(Visitor *visitor, int p, void *array, int64_t count, int bytes, bool real);
void VisitIndices(Visitor *visitor, PartArrays indices, const int count[]);

/* Its owner zeroes it whenever the arrays change. */
typedef struct {
  bool is_taken;
  int sum[MAX_PARTS]; /* modulo CHECKSUM_PRIME */
} Checksum;

typedef enum {
  AUDIT_TAKE,   /* takes the checksum, unless it has been taken */
  AUDIT_COMPARE /* compares the arrays with it, if it has been taken */
} Audit;

/* Returns false if the arrays have changed. */
bool ChecksumAudit(Team *team, ArrayLister *list, const void *owner, Checksum *checksum, Audit audit);
