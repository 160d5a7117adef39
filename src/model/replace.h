/* Writes a file so that a reader, or a failure halfway, finds either the old contents or the new. These may run on any
   thread, and return 0 or an errno. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

typedef bool FileWriter(FILE *file, const void *contents);

/* A link is followed. A device or a pipe is written in place. `durable` also guards against a loss of power. */
int ReplaceFile(const char path[], FileWriter *writer, const void *contents, bool durable);

/* Checks that ReplaceFile() could begin. It leaves nothing behind. */
int CheckReplaceable(const char path[]);

/* Opens a device or a pipe for writing. A pipe with no reader is an error, so this never waits. */
int OpenInPlace(const char path[], FILE **file);

/* Calls the writer, and flushes. */
int WriteInPlace(FILE *file, FileWriter *writer, const void *contents);
