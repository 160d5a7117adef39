/* Turns the settings into this rank's executors. A node's ranks share out its GPUs. Where several come to one card, the
   first opens it, and the others hand it their rows. Ranks whose card cannot be opened go to another. */
#pragma once
#include "backend/executor.h"
#include "sys/settings.h"

enum { DESCRIPTION_SIZE = 1024 };

/* An accelerator is a GPU, or a CPU executor that stands in for one. */
typedef struct {
  int accelerators;              /* that this rank has opened */
  Executor *executor[MAX_PARTS]; /* those, and then the CPU; the first is NULL after a failure */
  int on_card[MAX_PARTS];        /* how many parts divide each one's card between them */
  MPI_Comm node;                 /* this node's ranks if any of them share a card, or else this rank alone */
  int leader;                    /* the rank in `node` whose accelerators this one uses, or -1 */
  int card, program_card;        /* the number of its first GPU, and of the program's at the time; or NO_GPU */
  bool uses_gpu;
  bool spans_cards;                   /* whether its accelerators lie on several */
  char description[DESCRIPTION_SIZE]; /* or the reason for the failure */
} Devices;

bool MpiLacksCuda(void);

/* Examines the node's cores and cards, and derives the default settings from them. Collective on PETSC_COMM_WORLD. */
PetscErrorCode DevicesInitialize(void);

/* Collective. */
PetscErrorCode DevicesOpen(MPI_Comm comm, const Settings *settings, Devices *devices);

/* False if the program has since turned to a GPU that these were not chosen for. */
bool DevicesSuitProgram(const Devices *devices, const Settings *settings);

/* A GPU stays open until DevicesFinalize(), because its context, pinned buffers and pool are slow to make. */
PetscErrorCode DevicesClose(Devices *devices);
void DevicesFinalize(void);
