/* The arrays of sparse matrices, for checksums. */
#pragma once
#include "sell.h"
#include "sys/faults/checksum.h"

void VisitPattern(Visitor *visitor, const CsrMatrix *m); /* with its halo */
void VisitValues(Visitor *visitor, const CsrMatrix *m);
void VisitSlices(Visitor *visitor, const SellMatrix *op);
void VisitOffDiag(Visitor *visitor, const SellMatrix *op); /* with its halo */
void VisitSell(Visitor *visitor, const SellMatrix *op);    /* both */
