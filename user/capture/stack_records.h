/* The pipeline's work on stack records: whose each is, its frames, and what it stands for. */
#pragma once

#include "capture/pipeline.h"

/* The model must have been brought up to their times. */
void stack_records__take(struct pipeline *pipeline, const struct stack_record *const *records,
			 size_t count);
