/* Tells BPF which executables run which runtimes, so that it reads their frames in any process. */
#pragma once

#include "capture/kernel/bpf_side.h"
#include "model/entities.h"

/* For a file that the program has mapped. It does nothing unless that holds a readable runtime. */
void runtime_uses__add(struct bpf_side *side, const struct program *program,
		       struct mapped_file *file);
/* Before the command begins, so that even its first samples have their frames. */
void runtime_uses__expect_command(struct bpf_side *side, char *const *command);
