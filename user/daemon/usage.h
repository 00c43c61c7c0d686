/* What a process costs. */
#pragma once

#include <stdint.h>

struct usage {
	uint64_t time;
	uint64_t cpu_ns; /* So far. */
	uint64_t resident_bytes;
};

/* This process's, now. */
struct usage usage__measure(void);
/* 0 if it cannot be read. */
uint64_t resident_bytes_of(int pid);
