/* For mock trees of Linux's files. */
#pragma once
#include <petscsys.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Makes the folders on its way too. */
static inline PetscErrorCode MakeFile(const char name[], const char text[])
{
  char path[PETSC_MAX_PATH_LEN];

  PetscFunctionBeginUser;
  for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
    (void)snprintf(path, sizeof path, "%.*s", (int)(slash - name), name);
    (void)mkdir(path, 0777);
  }
  FILE *file = fopen(name, "w");
  PetscCheck(file, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "%s", name);
  const bool written = fputs(text, file) >= 0;
  PetscCheck(!fclose(file) && written, PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "%s", name);
  PetscFunctionReturn(0);
}
