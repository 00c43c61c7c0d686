#pragma once

#if defined(__TARGET_ARCH_x86_64)
#include "bpf/arch_x86_64.h"
#elif defined(__TARGET_ARCH_arm64)
#include "bpf/arch_arm64.h"
#else
#error "bpfthr supports x86-64 and arm64"
#endif

static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}
