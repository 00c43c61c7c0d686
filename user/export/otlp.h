/* OpenTelemetry's profiles signal, as in opentelemetry-proto 1.10 and 1.11. */
#pragma once

#include "base/buffer.h"
#include "export/batch.h"

/* Appends a request, not compressed: a resource for each service, a profile for each event. */
void otlp_encode(const struct batch *batch, struct buffer *out);
