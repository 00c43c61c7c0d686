/* The one BPF object. Its programs share maps, so they are one translation unit. */
#include "bpf/census.h"
#include "bpf/code_moves.h"
#include "bpf/lifecycle.h"
#include "bpf/samples.h"
#include "bpf/waits.h"

/* The helpers that read memory and stacks are for GPL programs only. */
char LICENSE[] SEC("license") = "GPL";
