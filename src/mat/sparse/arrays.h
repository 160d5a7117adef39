/* The arrays of vectors and sparse matrices, for checksums. */
#pragma once
#include "sell.h"
#include "sys/faults/checksum.h"

void VisitVector(Visitor *visitor, const DVec *v); /* without its ghosts; it may have no layout */

/* Both with their halos. */
void VisitCsr(Visitor *visitor, const CsrMatrix *m);
void VisitSell(Visitor *visitor, const SellMatrix *a);
