#define _POSIX_C_SOURCE 200809L
#include "matrix_market.h"
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_WORDS = 5 };

/* Upper estimates of what this reader and PETSc's assembly hold together. */
enum { BYTES_PER_ROW = 64, BYTES_PER_ENTRY = 96 };

typedef enum { FIELD_REAL, FIELD_INTEGER, FIELD_PATTERN } Field;

typedef struct {
  PetscInt row, column;
  double value;
  long long line;
} Entry;

typedef struct {
  FILE *file;
  char *text; /* the current line, cut into words */
  size_t capacity;
  long long line;
  char *words[MAX_WORDS];
  int word_count; /* those beyond MAX_WORDS too */

  Field field;
  int mirror; /* the factor from an entry to its transpose: 0 for a general matrix */
  long long rows, columns, count;
  Entry *entries;
  char fault[256];
} Reader;

/* Keeps the first fault, and returns false for the caller to pass on. */
__attribute__((format(printf, 2, 3))) static bool Refuse(Reader *reader, const char format[], ...)
{
  va_list arguments;

  if (reader->fault[0]) return false;
  const int used = reader->line ? snprintf(reader->fault, sizeof reader->fault, "line %lld: ", reader->line) : 0;
  va_start(arguments, format);
  (void)vsnprintf(reader->fault + used, sizeof reader->fault - (size_t)used, format, arguments);
  va_end(arguments);
  return false;
}

/* Moves to the next line that has words before any comment. The banner is the one comment that counts as words. */
static bool NextLine(Reader *reader, bool banner)
{
  static const char blanks[] = " \t\r\n\f\v", byte_order_mark[] = "\xEF\xBB\xBF";
  ssize_t length;

  while ((length = getline(&reader->text, &reader->capacity, reader->file)) >= 0) {
    char *text = reader->text, *rest;
    reader->line++;
    if (strlen(text) != (size_t)length)
      return Refuse(reader, "this is not plain text; unpack a compressed file, and save UTF-16 as UTF-8");
    const char *ending = text + strcspn(text, "\r");
    if (ending[strspn(ending, blanks)]) return Refuse(reader, "a line ends in CR alone; LF and CRLF are read");
    if (reader->line == 1 && strncmp(text, byte_order_mark, 3) == 0) text += 3;
    text += strspn(text, blanks);
    const char *tag = text + strspn(text, "% \t");
    if (banner && strncasecmp(tag, "MatrixMarket", 12) == 0) text += tag - text;
    text[strcspn(text, "%")] = '\0';

    reader->word_count = 0;
    for (char *word = strtok_r(text, blanks, &rest); word; word = strtok_r(NULL, blanks, &rest), reader->word_count++)
      if (reader->word_count < MAX_WORDS) reader->words[reader->word_count] = word;
    if (reader->word_count) return true;
  }
  return feof(reader->file) ? false : Refuse(reader, "cannot read on: %s", strerror(errno));
}

static bool Is(const char word[], const char keyword[]) { return strcasecmp(word, keyword) == 0; }

static bool ReadBanner(Reader *reader)
{
  char **words = reader->words;

  if (!NextLine(reader, true) || reader->word_count != 5 || !Is(words[0], "MatrixMarket") || !Is(words[1], "matrix"))
    return Refuse(reader, "expected a banner such as '%%%%MatrixMarket matrix coordinate real general'");
  if (!Is(words[2], "coordinate")) return Refuse(reader, "the format is '%.40s'; only coordinate is read", words[2]);

  if (Is(words[3], "real") || Is(words[3], "double")) reader->field = FIELD_REAL;
  else if (Is(words[3], "integer")) reader->field = FIELD_INTEGER;
  else if (Is(words[3], "pattern")) reader->field = FIELD_PATTERN;
  else return Refuse(reader, "the field is '%.40s'; real, integer and pattern are read", words[3]);

  if (Is(words[4], "general")) reader->mirror = 0;
  else if (Is(words[4], "symmetric") || Is(words[4], "hermitian")) reader->mirror = 1;
  else if (Is(words[4], "skew-symmetric")) reader->mirror = -1;
  else return Refuse(reader, "the symmetry is '%.40s'; general, symmetric and skew-symmetric are read", words[4]);
  return true;
}

static bool ReadInteger(Reader *reader, int word, const char what[], long long least, long long most, long long *number)
{
  const char *text = reader->words[word];
  char *end;

  errno = 0;
  *number = strtoll(text, &end, 10);
  if (*end) return Refuse(reader, "the %s '%.40s' is not a whole number", what, text);
  if (errno || *number < least || *number > most)
    return Refuse(reader, "the %s %.40s is not between %lld and %lld", what, text, least, most);
  return true;
}

static bool ReadValue(Reader *reader, double *value)
{
  char *text = reader->words[2], *end;

  *value = strtod(text, &end);
  if (*end == 'D' || *end == 'd') { /* Fortran's exponent for double precision */
    char *exponent = end;
    const char letter = *exponent;
    *exponent = 'e';
    *value = strtod(text, &end);
    *exponent = letter;
  }
  if (*end || !isfinite(*value)) return Refuse(reader, "the value '%.40s' is not a finite number", text);
  if (reader->field == FIELD_INTEGER && *value != floor(*value))
    return Refuse(reader, "the value %.40s is not whole, but the banner says integer", text);
  return true;
}

static int WordsInEntry(const Reader *reader) { return reader->field == FIELD_PATTERN ? 2 : 3; }

static bool ReadSizes(Reader *reader)
{
  struct stat status;

  if (!NextLine(reader, false) || reader->word_count != 3)
    return Refuse(reader, "expected the sizes: rows, columns and entries");
  if (!ReadInteger(reader, 0, "number of rows", 1, PETSC_MAX_INT - 1, &reader->rows) ||
      !ReadInteger(reader, 1, "number of columns", 1, PETSC_MAX_INT - 1, &reader->columns) ||
      !ReadInteger(reader, 2, "number of entries", 0, PETSC_MAX_INT / (reader->mirror ? 2 : 1), &reader->count))
    return false;
  if (reader->mirror && reader->rows != reader->columns)
    return Refuse(reader, "a matrix of %lld x %lld can have no symmetry", reader->rows, reader->columns);

  /* Each word takes a character and a blank at the least. */
  if (fstat(fileno(reader->file), &status)) return Refuse(reader, "%s", strerror(errno));
  if (reader->count > status.st_size / (2LL * WordsInEntry(reader)))
    return Refuse(reader, "%lld entries are promised, more than a file of %lld bytes holds", reader->count,
                  (long long)status.st_size);

  const double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  const double needed = BYTES_PER_ROW * (double)PetscMax(reader->rows, reader->columns) +
                        BYTES_PER_ENTRY * (double)reader->count * (reader->mirror ? 2 : 1);
  if (needed > memory)
    return Refuse(reader, "this matrix needs about %.0f GB of memory, and the machine has %.0f", needed / 1e9,
                  memory / 1e9);
  return true;
}

static bool ReadEntry(Reader *reader, Entry *entry)
{
  long long row, column;
  double value = 1;

  if (reader->word_count != WordsInEntry(reader))
    return Refuse(reader, "expected %s, but found %d words",
                  reader->field == FIELD_PATTERN ? "a row and a column" : "a row, a column and a value",
                  reader->word_count);
  if (!ReadInteger(reader, 0, "row", 1, reader->rows, &row) ||
      !ReadInteger(reader, 1, "column", 1, reader->columns, &column))
    return false;
  if (reader->field != FIELD_PATTERN && !ReadValue(reader, &value)) return false;
  if (reader->mirror < 0 && row == column && value != 0)
    return Refuse(reader, "a skew-symmetric matrix has zeros on its diagonal");
  *entry = (Entry){.row = (PetscInt)(row - 1), .column = (PetscInt)(column - 1), .value = value, .line = reader->line};
  return true;
}

static bool ReadEntries(Reader *reader)
{
  reader->entries = calloc((size_t)reader->count + 1, sizeof *reader->entries);
  if (!reader->entries) return Refuse(reader, "there is no memory for %lld entries", reader->count);
  for (long long k = 0; k < reader->count; k++) {
    if (!NextLine(reader, false)) return Refuse(reader, "the file ends after %lld of %lld entries", k, reader->count);
    if (!ReadEntry(reader, &reader->entries[k])) return false;
  }
  if (NextLine(reader, false)) return Refuse(reader, "the file goes on after its %lld entries", reader->count);
  return !reader->fault[0];
}

/* Orders entries by their place in the lower triangle. */
static int ComparePlaces(const void *left, const void *right)
{
  const Entry *a = left, *b = right;
  const PetscInt rows = PetscMax(a->row, a->column) - PetscMax(b->row, b->column);
  const PetscInt order = rows ? rows : PetscMin(a->row, a->column) - PetscMin(b->row, b->column);

  return (order > 0) - (order < 0);
}

/* Either triangle may hold an entry. If both do, the writer meant either a sum or a copy, and a guess could double it.
 */
static bool CheckTriangles(Reader *reader)
{
  bool lower = false, upper = false;

  for (long long k = 0; k < reader->count; k++) {
    lower |= reader->entries[k].row > reader->entries[k].column;
    upper |= reader->entries[k].row < reader->entries[k].column;
  }
  if (!reader->mirror || !lower || !upper) return true;
  qsort(reader->entries, (size_t)reader->count, sizeof *reader->entries, ComparePlaces);
  for (long long k = 1; k < reader->count; k++) {
    const Entry *a = &reader->entries[k - 1], *b = &reader->entries[k];
    if (ComparePlaces(a, b) || a->row == b->row) continue;
    reader->line = PetscMax(a->line, b->line);
    return Refuse(reader, "this entry mirrors that of line %lld; a file with both triangles must say general",
                  PetscMin(a->line, b->line));
  }
  return true;
}

static void ReadFile(const char path[], Reader *reader)
{
  reader->file = fopen(path, "r");
  if (!reader->file) {
    Refuse(reader, "%s", strerror(errno));
    return;
  }
  if (ReadBanner(reader) && ReadSizes(reader) && ReadEntries(reader)) CheckTriangles(reader);
  free(reader->text);
  (void)fclose(reader->file);
}

/* PETSc's assembly from coordinates adds repeated entries and sends each to the rank that owns it. */
static PetscErrorCode Assemble(MPI_Comm comm, const Reader *reader, Mat *A)
{
  const size_t room = (size_t)reader->count * (reader->mirror ? 2 : 1);
  PetscInt sizes[2] = {(PetscInt)reader->rows, (PetscInt)reader->columns}, *rows, *columns;
  PetscScalar *values;
  PetscCount count = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc3(room, &rows, room, &columns, room, &values));
  for (long long k = 0; k < reader->count; k++) {
    const Entry entry = reader->entries[k];
    rows[count] = entry.row, columns[count] = entry.column, values[count++] = entry.value;
    if (reader->mirror && entry.row != entry.column)
      rows[count] = entry.column, columns[count] = entry.row, values[count++] = reader->mirror * entry.value;
  }
  PetscCallMPI(MPI_Bcast(sizes, 2, MPIU_INT, 0, comm));
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, sizes[0], sizes[1]));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(MatSetPreallocationCOO(*A, count, rows, columns));
  PetscCall(MatSetValuesCOO(*A, values, INSERT_VALUES));
  PetscCall(PetscFree3(rows, columns, values));
  PetscFunctionReturn(0);
}

PetscErrorCode MatrixMarketRead(MPI_Comm comm, const char path[], Mat *A)
{
  Reader reader = {0};
  PetscMPIInt rank;
  PetscErrorCode assembled = 0;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  if (rank == 0) ReadFile(path, &reader);
  PetscCallMPI(MPI_Bcast(reader.fault, sizeof reader.fault, MPI_CHAR, 0, comm));
  if (!reader.fault[0]) assembled = Assemble(comm, &reader, A);
  free(reader.entries);
  PetscCall(assembled);
  PetscCheck(!reader.fault[0], comm, PETSC_ERR_FILE_UNEXPECTED, "%s: %s", path, reader.fault);
  PetscFunctionReturn(0);
}
