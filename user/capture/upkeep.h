/* Keeps the pipeline's model true: applies what has happened, and reads /proc for what was missed.
 */
#pragma once

#include "capture/pipeline.h"

/* Brings the model up to now, which becomes the pipeline's horizon. */
void upkeep__begin_round(struct pipeline *pipeline);
/* Before a record of `program` is walked. It may move the horizon on. */
void upkeep__check_mappings(struct pipeline *pipeline, const struct stack_record *record,
			    struct program *program);
/* The same. A forked process may have written its role over its arguments, so they are read again,
 * once. */
void upkeep__check_title(struct pipeline *pipeline, struct program *program);
/* Before the model retires anything. */
void upkeep__end_round(struct pipeline *pipeline);
/* Before a walk: NULL unless the program has a runtime that steps its frames. */
struct stepped_program *upkeep__prepare_stepping(struct pipeline *pipeline,
						 struct program *program);
