/* Finds the GPUs that a rank may use, and which of them it tries first. Nothing here opens one. */
#pragma once
#include "cores.h"
#include "backend/gpu.h"
#include "sys/settings.h"

/* Finds the ranks of the node that see the same cards as this one, without starting the driver. Collective. */
PetscErrorCode CardsInitialize(MPI_Comm node, const Seat *seat, const Cores *cores);
PetscErrorCode CardsFinalize(void);

/* The cards whose files this rank may open, and whether it is the node's first rank that sees just those. */
int CountCardFiles(void);
bool IsFirstOnItsCards(void);

/* A GPU that is listed twice has two instances. */
typedef struct {
  int device, instance, instances;
  GpuIdentity identity;
} Card;

bool IsSameCard(const Card *a, const Card *b);

enum { REASON_SIZE = 256 };

typedef struct {
  int count;
  Card card[MAX_CARDS];
  int first, end;         /* the rank's own; the others are there in case those fail */
  char why[REASON_SIZE];  /* why there are none */
  bool has_unusable_gpus; /* whether there are none though the machine has some */
} CardCandidates;

/* Returns the GPU that the program works on. It is NO_GPU if there is none, or if the settings choose the devices. */
int CardOfProgram(const Settings *settings);

/* Offers the listed GPUs, or else all that the rank sees. `program_gpu` is from CardOfProgram(). */
void CardsFindCandidates(const Settings *settings, int program_gpu, CardCandidates *offer);
