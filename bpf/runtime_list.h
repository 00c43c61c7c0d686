/*
 * The language runtimes: the only list of them. Each NAME has `NAME_runtime` in user/runtime/NAME/.
 * One whose frames BPF must read also has `NAME__walk` in bpf/runtime/NAME.h.
 */
#pragma once

#include "bpf/runtime/perl.h"
#include "bpf/runtime/php.h"
#include "bpf/runtime/python.h"
#include "bpf/runtime/ruby.h"
#include "bpf/runtime/v8.h"

// clang-format off
#define EACH_RUNTIME(WALKED_BY_BPF, WALKED_LATER) \
	WALKED_BY_BPF(python) \
	WALKED_BY_BPF(php) \
	WALKED_BY_BPF(ruby) \
	WALKED_BY_BPF(perl) \
	WALKED_BY_BPF(v8) \
	WALKED_LATER(java) \
	WALKED_LATER(dotnet)
// clang-format on

#define RUNTIME_ID(name) RUNTIME_##name,
enum runtime_id {
	EACH_RUNTIME(RUNTIME_ID, RUNTIME_ID) RUNTIME_COUNT
};

#define RUNTIME_BIT(name) | 1 << RUNTIME_##name
#define NO_BIT(name)
enum {
	RUNTIMES_WALKED_BY_BPF = 0 EACH_RUNTIME(RUNTIME_BIT, NO_BIT)
};
