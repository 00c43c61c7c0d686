/* pprof's profile.proto, for `go tool pprof` and for Pyroscope. */
#pragma once

#include "base/buffer.h"
#include "export/batch.h"

/* Appends a profile, not compressed. `measure` decides its sample types. */
void pprof_encode(const struct batch *batch, struct measure measure, struct buffer *out);
