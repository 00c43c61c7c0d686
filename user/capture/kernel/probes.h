/* The hooks that kernels offer in different ways: a task's resumption, and mremap. */
#pragma once

#include <stdbool.h>

struct bpf_programs;

/* Before loading: leaves out the programs that are not wanted, or that this kernel cannot take. */
void probes_choose(struct bpf_programs *bpf, bool off_cpu, bool has_resume_tracepoint);
/* After the others are attached. Logs its failure. */
int probes_attach(struct bpf_programs *bpf);
