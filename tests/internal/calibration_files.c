/* Saving and loading a calibration. tests/internal/balancing.c shows that a loaded one takes the place of timings.
   ranks: 1 3 */
#define _GNU_SOURCE
#include "accelerators.h"
#include "model/calibration_file.h"
#include "solves.h"
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yoke.h>

#define FILE_NAME "50%s.json"
#define SHARE "-ksp_yokecg_cpu_share 0.4 "

static SavedCalibration saved, again;
static char text[1 << 17], why[1024];

static bool IsRoot(void) { return PetscGlobalRank == 0; }

static size_t ReadAll(const char path[])
{
  FILE *file = fopen(path, "rb");
  const size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
  if (file) (void)fclose(file);
  text[size] = 0;
  return size;
}

static bool WriteAll(const char path[], size_t size)
{
  FILE *file = fopen(path, "wb");
  const bool written = file && fwrite(text, 1, size, file) == size;
  return file && !fclose(file) && written;
}

/* All ranks read the file back into `saved`. */
static PetscErrorCode Save(TestSystem *system, PetscLogDouble *predicted)
{
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(UseAccelerators(1));
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE, .idle_rank = true}, system));
  PetscCall(TestSolver(system->A, system->A, &ksp, TEST_YOKE SHARE "-ksp_yokecg_save_calibration %s", FILE_NAME));
  PetscCall(TestSolve(ksp, system, &outcome));
  EXPECT_SOLVED(outcome, 30);
  PetscCall(KSPYokeCGGetIterationTime(ksp, predicted, NULL));
  PetscCall(KSPDestroy(&ksp));
  EXPECT(CalibrationRead(FILE_NAME, &saved, why, sizeof why), "%s", why);
  EXPECT(saved.iterations == outcome.iterations && saved.level[0].rows == 1320 && saved.ranks == PetscGlobalSize,
         "it tells of %d iterations on %g rows and %d ranks", saved.iterations, saved.level[0].rows, saved.ranks);
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

static PetscErrorCode Finish(TestSystem *system)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  if (IsRoot()) EXPECT(!unlink(FILE_NAME), "the file has gone");
  PetscCall(TestSystemDestroy(system));
  PetscFunctionReturn(0);
}

static PetscErrorCode LaterRunPredictsTheSame(void)
{
  PetscLogDouble predicted = 0, recalled = 0;
  TestSystem system;
  TestOutcome outcome;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(Save(&system, &predicted));
  PetscCall(TestSolver(system.A, system.A, &ksp, TEST_YOKE SHARE "-ksp_yokecg_load_calibration %s", FILE_NAME));
  for (int solve = 0; solve < 2; solve++) {
    PetscCall(TestSolve(ksp, &system, &outcome));
    EXPECT_SOLVED(outcome, 30);
    PetscCall(KSPYokeCGGetIterationTime(ksp, &recalled, NULL));
    EXPECT(predicted > 0 && fabs(recalled / predicted - 1) < 1e-9, "%g was saved, and %g loaded", predicted, recalled);
    PetscCall(KSPReset(ksp));
    PetscCall(KSPSetOperators(ksp, system.A, system.A));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(Finish(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectRefusal(const TestSystem *system, const char options[], const char message[])
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSolver(system->A, system->A, &ksp, TEST_YOKE "-ksp_yokecg_load_calibration %s %s", FILE_NAME, options));
  EXPECT_ERROR(KSPSetUp(ksp), message);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static void Rewrite(const SavedCalibration *changed)
{
  if (IsRoot()) EXPECT(CalibrationWrite(FILE_NAME, changed, why, sizeof why), "%s", why);
}

static void Overtype(const char old[], const char new[])
{
  Rewrite(&saved);
  const size_t size = IsRoot() ? ReadAll(FILE_NAME) : 0;
  char *at = size ? strstr(text, old) : NULL;
  for (size_t k = 0; at && new[k]; k++) at[k] = new[k];
  if (IsRoot()) EXPECT(at && WriteAll(FILE_NAME, size), "the file lacks %s", old);
}

static PetscErrorCode RefusesOnAllRanks(void)
{
  TestSystem system;

  PetscFunctionBeginUser;
  PetscCall(Save(&system, NULL));
  PetscCall(ExpectRefusal(&system, "-pc_type jacobi", "is for the preconditioner yokemg"));
  PetscCall(ExpectRefusal(&system, "-ksp_yokecg_load_calibration absent", "'absent' cannot be read"));
  PetscCall(ExpectRefusal(&system, "-ksp_yokecg_load_calibration .", "'.' cannot be read"));
  again = saved, (void)strcpy(again.device[0].name, "Another card"), Rewrite(&again);
  PetscCall(ExpectRefusal(&system, "", "on Another card; this run has"));
  again = saved, again.fingerprint++, Rewrite(&again);
  PetscCall(ExpectRefusal(&system, "", "is from other hardware"));
  again = saved, again.device[0].share /= 2, Rewrite(&again);
  PetscCall(ExpectRefusal(&system, "", "shares do not add up"));
  again = saved, again.phase[0].level = saved.level_count, Rewrite(&again);
  PetscCall(ExpectRefusal(&system, "", "a level that is not there"));
  again = saved, again.phase[0].time.link = -1, Rewrite(&again);
  PetscCall(ExpectRefusal(&system, "", "\"link\" has an impossible value"));
  Overtype("\"version\": 2", "\"version\": 3");
  PetscCall(ExpectRefusal(&system, "", "version 3, which is newer"));
  Overtype("\"phases\"", "\"phrase\"");
  PetscCall(ExpectRefusal(&system, "", "\"phases\" is missing"));
  Overtype("\"rows\": 1320", "\"rows\": 1321");
  PetscCall(ExpectRefusal(&system, "", "checksum does not match"));
  Overtype("[", "(");
  PetscCall(ExpectRefusal(&system, "", "is not valid JSON"));
  Rewrite(&saved);
  PetscCall(PetscOptionsSetValue(NULL, "-yoke_threads", "7"));
  PetscCall(ExpectRefusal(&system, "", "7 threads"));
  PetscCall(Finish(&system));
  PetscFunctionReturn(0);
}

static PetscErrorCode RefusesToSaveWhatItCannot(void)
{
  TestSystem system;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(TestSystemOnGrid((TestGrid){TEST_CUBE}, &system));
  PetscCall(TestSolver(system.A, system.A, &ksp, "-ksp_type yokecg -pc_type sor"));
  EXPECT_ERROR(KSPYokeCGSetCalibrationOutput(ksp, "no/such/file"), "cannot save the calibration to 'no/such/file'");
  EXPECT_ERROR(KSPYokeCGSetCalibrationOutput(ksp, "."), "Is a directory");
  EXPECT_ERROR(KSPYokeCGSetCalibrationInput(ksp, ""), "needs a path");
  PetscCall(KSPYokeCGSetCalibrationOutput(ksp, FILE_NAME));
  EXPECT_ERROR(KSPSolve(ksp, system.b, system.x), "only where the whole iteration is its own");
  EXPECT(access(FILE_NAME, F_OK), "there is a file");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(TestSystemDestroy(&system));
  PetscFunctionReturn(0);
}

/* Some damage is harmless: to a blank, or to a digit that a double does not hold. CalibrationRead() zeroes the padding.
 */
static PetscErrorCode DamageIsRefusedOrHarmless(void)
{
  enum { TRIALS = 300 };
  TestSystem system;
  int refused = 0;

  PetscFunctionBeginUser;
  PetscCall(Save(&system, NULL));
  for (unsigned seed = 0; seed < TRIALS && IsRoot(); seed++) {
    size_t size = ReadAll(FILE_NAME);
    const size_t at = (size_t)(TestNoise(seed, 0, 0) * (double)size);
    if (seed % 3 == 0) size = at;
    if (seed % 3 == 1) text[at] = (char)(text[at] ^ 1 << (int)(8 * TestNoise(seed, 1, 0)));
    if (seed % 3 == 2) memmove(text + at, text + at + 1, --size - at);
    EXPECT(WriteAll("damaged.json", size), "it could not be written");
    const bool accepted = CalibrationRead("damaged.json", &again, why, sizeof why);
    EXPECT(accepted ? !memcmp((char *)&again, (char *)&saved, sizeof saved) : !!strstr(why, "'damaged.json'"),
           "seed %u: %s", seed, accepted ? "other values were accepted" : why);
    refused += !accepted;
  }
  if (IsRoot()) EXPECT(refused > TRIALS / 2 && !unlink("damaged.json"), "only %d were refused", refused);
  PetscCall(Finish(&system));
  PetscFunctionReturn(0);
}

static int CountFiles(void)
{
  DIR *folder = opendir(".");
  int count = 0;
  while (folder && readdir(folder)) count++;
  return folder && !closedir(folder) ? count : -1;
}

/* The limit on a file's size stands in for a disk that fills up. */
static bool SavesWithin(rlim_t bytes)
{
  struct rlimit before;
  void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
  const bool limited =
      !getrlimit(RLIMIT_FSIZE, &before) && !setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, before.rlim_max});
  const bool written = CalibrationWrite(FILE_NAME, &again, why, sizeof why);
  EXPECT(limited && !setrlimit(RLIMIT_FSIZE, &before) && signal(SIGXFSZ, handler) != SIG_ERR, "no limit could be set");
  return written;
}

static PetscErrorCode FailedSaveKeepsTheOldFile(void)
{
  TestSystem system;
  struct stat status;

  PetscFunctionBeginUser;
  PetscCall(Save(&system, NULL));
  if (IsRoot()) {
    const int files = CountFiles();
    again = saved, again.iterations++;
    EXPECT(!SavesWithin(ReadAll(FILE_NAME) / 2) && strstr(why, "File too large"), "half a file was saved: %s", why);
    EXPECT(CalibrationRead(FILE_NAME, &again, why, sizeof why) && again.iterations == saved.iterations, "%s", why);
    EXPECT(CountFiles() == files, "a temporary was left");
    EXPECT(!chmod(FILE_NAME, 0640) && !symlink(FILE_NAME, "link") &&
               CalibrationWrite("link", &saved, why, sizeof why) && !lstat("link", &status) &&
               S_ISLNK(status.st_mode) && !stat("link", &status) && (status.st_mode & 0777) == 0640 && !unlink("link"),
           "a save through a link lost the link, or the file's mode");
  }
  PetscCall(Finish(&system));
  PetscFunctionReturn(0);
}

TEST_MAIN(CASE(LaterRunPredictsTheSame), CASE(RefusesOnAllRanks), CASE(RefusesToSaveWhatItCannot),
          CASE(DamageIsRefusedOrHarmless), CASE(FailedSaveKeepsTheOldFile))
