/* What recording needs of the machine. Each check logs its failure, with the fix. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

int requirements_check_version(void);
int requirements_check_capabilities(void);
int requirements_check_btf(void);
int requirements_check_proc(void);
/* Only warns, since recording goes on without it. */
int requirements_check_openat2(void);
/* Those five, up to the first failure. */
int requirements_check(void);

int requirements_check_rate(uint32_t rate_hz);

bool has_capability(int capability);
/* It needs /proc. */
bool is_in_host_pid_namespace(void);
/* A number from /proc/sys/kernel, or `fallback`. */
long kernel_setting(const char *name, long fallback);
