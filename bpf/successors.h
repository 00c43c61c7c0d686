/*
 * The runtimes' walkers take long to verify, so the programs are built twice: without them, and
 * WITH_RUNTIMES. That build is loaded once a runtime is met, on the same maps. Each program that
 * writes stacks then hands over to its twin, so nothing is attached anew and no sample is missed.
 */
#pragma once

#include "bpf/state.h"

/* User space finds it by this name. */
#define HAS_SUCCESSOR(program)                         \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY); \
		__uint(max_entries, 1);                \
		__type(key, uint32_t);                 \
		__type(value, uint32_t);               \
	} program##_successor SEC(".maps")

#ifdef WITH_RUNTIMES
/*
 * This call goes nowhere, but must be there. From Linux 6.13, a program without a tail call gets
 * one stack for each CPU. A uprobe's program can be preempted by another run of itself, and the two
 * then overwrite each other's pointers, which crashes the kernel.
 */
#define HAND_OVER(program, context) bpf_tail_call(context, &program##_successor, 1)
#else
/* It must come before anything is changed. With a constant index, the kernel would patch code. */
#define HAND_OVER(program, context) \
	bpf_tail_call(context, &program##_successor, !controls.runtimes.use_count)
#endif
