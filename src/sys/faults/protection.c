#include "protection.h"

static const char *const redundancies[] = {"none", "twice", "interleaved", "paired", "checksum"};
static const char *const targets[] = {"any", "output", "stored"}, *const bits[] = {"any", "exponent"};

static Protection called;

void ProtectionInitialize(void) { called = (Protection){.seed = PETSC_DECIDE}; }

const char *RedundancyName(YokeRedundancy redundancy) { return redundancies[redundancy]; }

static PetscErrorCode CheckSeed(MPI_Comm comm, PetscInt seed)
{
  PetscFunctionBegin;
  PetscCheck(seed >= PETSC_DECIDE, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "-yoke_inject_fault takes a seed from 0 up, or -1 for no fault; not %" PetscInt_FMT, seed);
  PetscFunctionReturn(0);
}

PetscErrorCode ProtectionGet(MPI_Comm comm, Protection *protection)
{
  PetscInt redundancy = called.redundancy, seed = called.seed, target = called.target, bit = called.bit;

  PetscFunctionBegin;
  PetscOptionsBegin(comm, NULL, "Yoke's protection against soft errors", "Yoke");
  PetscCall(PetscOptionsEList("-yoke_redundancy", "How a solve's arithmetic is checked", "YokeSetRedundancy",
                              redundancies, 5, redundancies[redundancy], &redundancy, NULL));
  PetscCall(PetscOptionsInt("-yoke_inject_fault", "The seed of a bit to flip in each solve; -1 for none",
                            "YokeSetFaultInjection", seed, &seed, NULL));
  PetscCall(PetscOptionsEList("-yoke_inject_target", "Flip it in a kernel's output or in stored data",
                              "YokeSetFaultInjection", targets, 3, targets[target], &target, NULL));
  PetscCall(PetscOptionsEList("-yoke_inject_bit", "Flip any bit, or the top one of an exponent",
                              "YokeSetFaultInjection", bits, 2, bits[bit], &bit, NULL));
  PetscOptionsEnd();
  PetscCall(CheckSeed(comm, seed));
  *protection = (Protection){(YokeRedundancy)redundancy, seed, (YokeFaultTarget)target, (YokeFaultBit)bit};
  PetscFunctionReturn(0);
}

PetscErrorCode YokeSetRedundancy(YokeRedundancy redundancy)
{
  PetscFunctionBegin;
  PetscCheck((unsigned)redundancy <= YOKE_REDUNDANCY_CHECKSUM, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "The redundancy must be none, twice, interleaved, paired or checksum");
  called.redundancy = redundancy;
  PetscFunctionReturn(0);
}

PetscErrorCode YokeSetFaultInjection(PetscInt seed, YokeFaultTarget target, YokeFaultBit bit)
{
  PetscFunctionBegin;
  PetscCall(CheckSeed(PETSC_COMM_SELF, seed));
  PetscCheck((unsigned)target <= YOKE_FAULT_TARGET_STORED, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "A fault's target must be any, output or stored");
  PetscCheck((unsigned)bit <= YOKE_FAULT_BIT_EXPONENT, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "A fault's bit must be any or exponent");
  called.seed = seed, called.target = target, called.bit = bit;
  PetscFunctionReturn(0);
}
