#include "capture/kernel/requirements.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"

enum {
	OLDEST_MAJOR = 6,
	OLDEST_MINOR = 1,
	FIRST_SAFE_PATCH = 36
};

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & (1U << (capability % 32)));
}

long kernel_setting(const char *name, long fallback)
{
	AUTO_FREE char *path = string_format("/proc/sys/kernel/%s", name);
	AUTO(buffer__free) struct buffer text = { 0 };

	if (file_read_path(AT_FDCWD, path, KIB, &text) < 0 || !text.size)
		return fallback;
	return strtol(buffer__string(&text), NULL, 10);
}

/* Debian's release is always 6.1.0; its true patch level is in the version. */
static void warn_of_usercopy_deadlock(const struct utsname *system, long minor)
{
	const char *debian = strstr(system->version, "Debian 6.");
	int patch = 0;

	sscanf(debian ? debian + strlen("Debian ") : system->release, "%*d.%*d.%d", &patch);
	if (minor > 3 || (minor == 1 && patch >= FIRST_SAFE_PATCH))
		return;
	log_warning(
		"with CONFIG_HARDENED_USERCOPY, Linux %s may lock up when BPF reads a stack. Upgrade to 6.1.%d or later in that series, or to 6.4.",
		system->release, FIRST_SAFE_PATCH);
}

int requirements_check_version(void)
{
	struct utsname system = { 0 };
	char *rest;

	uname(&system);
	const long major = strtol(system.release, &rest, 10);
	const long minor = *rest ? strtol(rest + 1, NULL, 10) : 0;

	if (major == OLDEST_MAJOR && minor >= OLDEST_MINOR)
		warn_of_usercopy_deadlock(&system, minor);
	if (major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= OLDEST_MINOR))
		return 0;
	return log_error(
		-ENOSYS,
		"this kernel is %s, and recording needs Linux %d.%d or later. Upgrade the kernel.",
		system.release, OLDEST_MAJOR, OLDEST_MINOR);
}

/* The pids in /proc must be those that perf and the programs report. */
int requirements_check_proc(void)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	    strtol(self, NULL, 10) == getpid())
		return 0;
	return log_error(
		-ENOENT,
		"/proc is missing, or shows another pid namespace. Mount this one's: mount -t proc proc /proc");
}

int requirements_check_capabilities(void)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return 0;
	return log_error(
		-EPERM,
		"recording needs root privileges (CAP_BPF and CAP_PERFMON at least). Run it with sudo.");
}

int requirements_check_btf(void)
{
	if (access(KERNEL_BTF_PATH, R_OK) == 0)
		return 0;
	return log_error(-ENOENT,
			 "cannot read the kernel's BTF, " KERNEL_BTF_PATH
			 ": %m. Mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y.");
}

int requirements_check_openat2(void)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC };
	AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, "/", &how, sizeof(how));
	const int error = fd < 0 ? -errno : 0;

	if (error)
		log_warning(
			"the openat2 call is refused (%m), so containers, generated code and programs that have exited will lack names, and debug files will not be found. Let seccomp allow it; in a systemd unit, remove DynamicUser and RestrictSUIDSGID.");
	return error;
}

int requirements_check(void)
{
	const int error = requirements_check_version() ?: requirements_check_capabilities() ?: requirements_check_btf() ?: requirements_check_proc();

	if (!error)
		requirements_check_openat2();
	return error;
}

bool is_in_host_pid_namespace(void)
{
	const ino_t hosts = 0xeffffffc; /* The kernel's PROC_PID_INIT_INO. */
	struct stat namespace;

	/* A kernel that has only one does not show it. */
	return stat("/proc/self/ns/pid", &namespace) == 0 ? namespace.st_ino == hosts
							  : errno == ENOENT;
}

int requirements_check_rate(uint32_t rate_hz)
{
	const long limit = kernel_setting("perf_event_max_sample_rate", rate_hz);

	if (rate_hz <= limit)
		return 0;
	return log_error(
		-EINVAL,
		"%u Hz is above the kernel's limit of %ld Hz. Use -F %ld or less, or raise the sysctl kernel.perf_event_max_sample_rate.",
		rate_hz, limit, limit);
}
