/* How often a CPU may be interrupted for samples, so that no rate can starve it. */
#pragma once

#include <stdint.h>

/* `rate_hz`, or a lower rate with a warning. `events` is how many will interrupt at that rate. */
uint32_t safe_rate(uint32_t rate_hz, uint32_t events);
