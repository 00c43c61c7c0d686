/* What tells one process from the others that run the same program. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/*
 * Appends `name` with what the program's arguments say that it works on: "cc1 parser.c", "git
 * commit". A title that a server has given itself, "nginx: worker process", takes the name's place.
 */
void process_add_label(const struct profile_program *program, const char *name,
		       struct buffer *label);
