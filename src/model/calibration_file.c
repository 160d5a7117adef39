#include "calibration_file.h"
#include "crc32.h"
#include "replace.h"
#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#define FORMAT "yoke-calibration"

/* One table describes each object, for writing and for reading. */
typedef enum { TEXT, FLAG, COUNT, NUMBER, BY_DEVICE, LIST } Kind;

typedef struct Member {
  const char *key; /* NULL ends a table */
  Kind kind;
  int since; /* the format version that brought it; in older files it is 0 */
  size_t offset;
  double least, most; /* of its numbers, or of a list's length */
  const struct Member *item;
  size_t item_size, length_offset;
} Member;

#define MEMBER(name, what, type, field, low, high)                                                                     \
  {                                                                                                                    \
    .key = (name), .kind = (what), .offset = offsetof(type, field), .least = (low), .most = (high)                     \
  }
#define LIST_OF(name, table, type, field, length, low, high)                                                           \
  {                                                                                                                    \
    name, LIST, 0, offsetof(SavedCalibration, field), low, high, table, sizeof(type),                                  \
        offsetof(SavedCalibration, length)                                                                             \
  }

/* These are far above any true value, and low enough that no product of a few of them overflows. */
#define MANY 1e9
#define LARGE 1e20

#define TIMES_OF(type)                                                                                                 \
  MEMBER("latency", BY_DEVICE, type, time.latency, 0, LARGE), MEMBER("whole", BY_DEVICE, type, time.whole, 0, LARGE),  \
      MEMBER("link", NUMBER, type, time.link, 0, LARGE), MEMBER("barrier", NUMBER, type, time.barrier, 0, LARGE)

static const Member device[] = {MEMBER("name", TEXT, SavedDevice, name, 0, 0),
                                MEMBER("parts", COUNT, SavedDevice, parts, 1, MANY),
                                MEMBER("parts_per_card", COUNT, SavedDevice, parts_per_card, 1, MANY),
                                MEMBER("threads", COUNT, SavedDevice, threads, 1, MANY),
                                MEMBER("memory", NUMBER, SavedDevice, memory, 0, LARGE),
                                MEMBER("launch", NUMBER, SavedDevice, launch, 0, LARGE),
                                MEMBER("wait", NUMBER, SavedDevice, wait, 0, LARGE),
                                MEMBER("stream", NUMBER, SavedDevice, stream, 0, LARGE),
                                MEMBER("bus", NUMBER, SavedDevice, bus, 0, LARGE),
                                MEMBER("share", NUMBER, SavedDevice, share, 0, 1),
                                {NULL}};

static const Member level[] = {MEMBER("rows", NUMBER, SavedLevel, rows, 0, LARGE),
                               MEMBER("entries", NUMBER, SavedLevel, entries, 0, LARGE),
                               {"messages", NUMBER, 2, offsetof(SavedLevel, messages), 0, .most = MANY},
                               {"halo", NUMBER, 2, offsetof(SavedLevel, halo), 0, .most = LARGE},
                               {NULL}};

static const Member timing[] = {MEMBER("rows", NUMBER, LevelTiming, rows, 1, LARGE),
                                MEMBER("entries", NUMBER, LevelTiming, entries, 0, LARGE),
                                MEMBER("share", BY_DEVICE, LevelTiming, share, 0, 2),
                                TIMES_OF(LevelTiming),
                                {NULL}};

static const Member phase[] = {MEMBER("name", TEXT, SavedPhase, name, 0, 0),
                               MEMBER("level", COUNT, SavedPhase, level, -1, MAX_SAVED_LEVELS - 1),
                               MEMBER("products", COUNT, SavedPhase, products, 0, MANY),
                               MEMBER("sums", COUNT, SavedPhase, sums, 0, MANY),
                               TIMES_OF(SavedPhase),
                               {NULL}};

/* The devices come first, since their count is the length of each BY_DEVICE array. */
static const Member calibration[] = {
    MEMBER("nodes", COUNT, SavedCalibration, nodes, 1, MANY),
    MEMBER("ranks", COUNT, SavedCalibration, ranks, 1, MANY),
    MEMBER("fingerprint", NUMBER, SavedCalibration, fingerprint, 0, LARGE),
    LIST_OF("devices", device, SavedDevice, device, device_count, 1, MAX_DEVICES),
    MEMBER("preconditioner", TEXT, SavedCalibration, preconditioner, 0, 0),
    MEMBER("automatic", FLAG, SavedCalibration, automatic, 0, 0),
    MEMBER("modelled", FLAG, SavedCalibration, modelled, 0, 0),
    MEMBER("iterations", COUNT, SavedCalibration, iterations, 0, MANY),
    MEMBER("measured", NUMBER, SavedCalibration, measured, 0, LARGE),
    MEMBER("least_rows", COUNT, SavedCalibration, least_rows, 1, MANY),
    LIST_OF("levels", level, SavedLevel, level, level_count, 1, MAX_SAVED_LEVELS),
    LIST_OF("level_timings", timing, LevelTiming, timing, timing_count, 0, MAX_SAVED_LEVELS),
    LIST_OF("phases", phase, SavedPhase, phase, phase_count, 1, MAX_PHASES),
    {NULL}};

/* json-c, which an MPI may load first, has functions of its own by these names. */
#pragma GCC poison json_object_get json_object_iter_next

/* Returns NULL if the object lacks the key. */
static json_t *GetMember(json_t *object, const char key[])
{
  return json_object_iter_value(json_object_iter_at(object, key));
}

/* The checksum covers the values, so it survives a change of layout, of the keys' order or of a number's spelling. */
static uint32_t Checksum(json_t *value)
{
  const double number = json_is_true(value) ? 1 : json_number_value(value);
  uint64_t bits;
  unsigned char bytes[sizeof bits];
  json_t *item;
  size_t index;

  memcpy(&bits, &number, sizeof bits);
  for (size_t k = 0; k < sizeof bytes; k++) bytes[k] = (unsigned char)(bits >> 8 * k);
  if (json_is_string(value)) return Crc32(0, json_string_value(value), json_string_length(value));
  uint32_t sum = Crc32(0, bytes, sizeof bytes);
  json_array_foreach(value, index, item) sum = Crc32(sum ^ Checksum(item), "[", 1);
  json_t *left = json_is_object(value) ? json_copy(value) : NULL;
  for (void *member = json_object_iter(left); member; member = json_object_iter(left)) {
    const char *key = json_object_iter_key(member);
    sum ^= Crc32(Checksum(json_object_iter_value(member)), key, strlen(key));
    if (json_object_del(left, key)) break;
  }
  json_decref(left);
  return sum;
}

static bool AddMembers(json_t *object, const Member table[], const char *from, int devices);

/* These return NULL if there is no memory, or for a number that is not finite. */
static json_t *NumberToJson(double number)
{
  return number == floor(number) && fabs(number) < 0x1p53 ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *ArrayToJson(const Member *m, const char *from, int devices)
{
  const int length = m->kind == LIST ? *(const int *)(from + m->length_offset) : devices;
  json_t *array = json_array();
  bool good = array;
  for (int k = 0; good && k < length; k++) {
    json_t *item = m->kind == LIST ? json_object() : NumberToJson(((const double *)(from + m->offset))[k]);
    good = !json_array_append_new(array, item) &&
           (m->kind != LIST || AddMembers(item, m->item, from + m->offset + k * m->item_size, devices));
  }
  if (!good) json_decref(array);
  return good ? array : NULL;
}

static bool AddMembers(json_t *object, const Member table[], const char *from, int devices)
{
  for (const Member *m = table; m->key; m++) {
    const void *at = from + m->offset;
    json_t *value = m->kind == TEXT     ? json_string(at)
                    : m->kind == FLAG   ? json_boolean(*(const bool *)at)
                    : m->kind == COUNT  ? json_integer(*(const int *)at)
                    : m->kind == NUMBER ? NumberToJson(*(const double *)at)
                                        : ArrayToJson(m, from, devices);
    if (json_object_set_new(object, m->key, value)) return false;
  }
  return true;
}

static bool Dump(FILE *file, const void *root)
{
  return !json_dumpf(root, file, JSON_INDENT(1)) && fputc('\n', file) > 0;
}

static bool ReportWrite(int error, const char path[], char why[], size_t size)
{
  if (error) (void)snprintf(why, size, "cannot save the calibration to '%.700s': %s", path, strerror(error));
  return !error;
}

bool CalibrationCanWrite(const char path[], char why[], size_t size)
{
  return ReportWrite(CheckReplaceable(path), path, why, size);
}

bool CalibrationWrite(const char path[], const SavedCalibration *saved, char why[], size_t size)
{
  json_t *root = json_pack("{ss si}", "format", FORMAT, "version", CALIBRATION_VERSION);
  const bool built = root && AddMembers(root, calibration, (const char *)saved, saved->device_count) &&
                     !json_object_set_new(root, "checksum", json_integer((json_int_t)Checksum(root)));
  const int error = built ? ReplaceFile(path, Dump, root, true) : ENOMEM;
  json_decref(root);
  return ReportWrite(error, path, why, size);
}

typedef struct {
  const SavedCalibration *saved;
  char fault[256];
  int version;
} Reader;

/* Keeps the first reason, which is the innermost, and returns false. */
__attribute__((format(printf, 2, 3))) static bool Reject(Reader *r, const char format[], ...)
{
  va_list arguments;
  va_start(arguments, format);
  if (!*r->fault) (void)vsnprintf(r->fault, sizeof r->fault, format, arguments);
  va_end(arguments);
  return false;
}

static bool ReadMembers(Reader *r, json_t *object, const Member table[], char *to);

static bool IsWithin(const Member *m, double number) { return number >= m->least && number <= m->most; }

static bool ReadNumber(const Member *m, json_t *value, double *to)
{
  *to = json_number_value(value);
  return json_is_number(value) && IsWithin(m, *to);
}

/* Names are printed, so they are plain ASCII. */
static bool ReadText(json_t *value, char to[NAME_SIZE])
{
  const char *text = json_string_value(value);
  for (const char *c = text; c && *c; c++)
    if (*c < ' ' || *c > '~') return false;
  return text && snprintf(to, NAME_SIZE, "%s", text) < NAME_SIZE;
}

static bool ReadArray(Reader *r, const Member *m, json_t *array, char *to)
{
  const size_t length = json_array_size(array);
  bool good = json_is_array(array) &&
              (m->kind == LIST ? IsWithin(m, (double)length) : length == (size_t)r->saved->device_count);
  if (good && m->kind == LIST) *(int *)(to + m->length_offset) = (int)length;
  for (size_t k = 0; good && k < length; k++)
    good = m->kind == LIST ? ReadMembers(r, json_array_get(array, k), m->item, to + m->offset + k * m->item_size)
                           : ReadNumber(m, json_array_get(array, k), (double *)(to + m->offset) + k);
  return good;
}

static bool ReadMember(Reader *r, const Member *m, json_t *value, char *to)
{
  void *at = to + m->offset;
  double number;
  switch (m->kind) {
  case TEXT:
    return ReadText(value, at);
  case FLAG:
    *(bool *)at = json_is_true(value);
    return json_is_boolean(value);
  case COUNT:
    if (!ReadNumber(m, value, &number)) return false;
    *(int *)at = (int)number;
    return number == floor(number);
  case NUMBER:
    return ReadNumber(m, value, at);
  default:
    return ReadArray(r, m, value, to);
  }
}

static bool ReadMembers(Reader *r, json_t *object, const Member table[], char *to)
{
  for (const Member *m = table; m->key; m++) {
    json_t *value = GetMember(object, m->key);
    if (m->since > r->version) continue;
    if (value && ReadMember(r, m, value, to)) continue;
    return Reject(r, "is damaged: \"%s\" %s", m->key, value ? "has an impossible value" : "is missing");
  }
  return true;
}

/* Checks the members against each other. Returns NULL if they agree. */
static const char *Contradiction(const SavedCalibration *s)
{
  double shares = 0, seconds = 0;
  for (int d = 0; d < s->device_count; d++) shares += s->device[d].share;
  if (fabs(shares - 1) > 1e-6) return "the shares do not add up to 1";
  if (s->ranks < s->nodes || s->device[s->device_count - 1].parts != s->ranks)
    return "the ranks do not fit the devices";
  if (s->level[0].rows < 1) return "the matrix has no rows";
  for (const SavedPhase *p = s->phase; p < s->phase + s->phase_count; p++) {
    if (p->level >= s->level_count) return "a phase names a level that is not there";
    for (int d = 0; d < s->device_count; d++) seconds += s->device[d].share * (p->time.latency[d] + p->time.whole[d]);
  }
  return seconds > 0 ? NULL : "the phases take no time";
}

static bool ReadRoot(Reader *r, json_t *root, SavedCalibration *saved)
{
  const char *format = json_string_value(GetMember(root, "format"));
  const double version = json_number_value(GetMember(root, "version"));
  const double checksum = json_number_value(GetMember(root, "checksum"));
  (void)json_object_del(root, "checksum");
  if (!format || strcmp(format, FORMAT) != 0)
    return Reject(r, "is damaged, or is none of Yoke's: its \"format\" is not " FORMAT);
  if (version > CALIBRATION_VERSION)
    return Reject(r, "has format version %g, which is newer than this Yoke's %d", version, CALIBRATION_VERSION);
  if (version < 1 || version != floor(version)) return Reject(r, "is damaged: it has no version");
  r->version = (int)version;
  if (!ReadMembers(r, root, calibration, (char *)saved)) return false;
  if (Contradiction(saved)) return Reject(r, "is damaged: %s", Contradiction(saved));
  return checksum == Checksum(root) || Reject(r, "is damaged, or was edited: its checksum does not match");
}

bool CalibrationRead(const char path[], SavedCalibration *saved, char why[], size_t size)
{
  Reader reader = {.saved = saved};
  FILE *file = fopen(path, "rb");
  json_error_t error = {.line = 0};
  json_t *root = file ? json_loadf(file, JSON_REJECT_DUPLICATES, &error) : NULL;

  memset(saved, 0, sizeof *saved);
  bool good;
  if (!file || ferror(file)) good = Reject(&reader, "cannot be read: %s", strerror(errno));
  else if (!root) good = Reject(&reader, "is damaged: line %d is not valid JSON", error.line);
  else good = ReadRoot(&reader, root, saved);
  if (file) (void)fclose(file);
  json_decref(root);
  if (!good) (void)snprintf(why, size, "the calibration '%.700s' %s", path, reader.fault);
  return good;
}
