#pragma once
#include <yoke.h>

PetscErrorCode MatPartitioningCreate_Yoke(MatPartitioning part);
