/* Works out how bpf/thread_locals.h will find a file's thread-local variables. */
#pragma once

#include "binary/exports.h"
#include "bpf/runtime_records.h"

/* Its model is LOCALS_NONE if the file has none, or does not tell. It reads all relocations. */
struct thread_locals thread_locals__of(const struct exports *exports);
