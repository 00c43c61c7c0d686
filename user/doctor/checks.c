#include "doctor/checks.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/log.h"
#include "base/string_pool.h"
#include "base/units.h"
#include "capture/kernel/requirements.h"
#include "container/search.h"
#include "doctor/trial.h"
#include "runtime/runtime.h"
#include "session/session.h"

#define LIMITED(...) (log_warning(__VA_ARGS__), VERDICT_LIMITED)
#define FAILED(...) (log_failure(__VA_ARGS__), VERDICT_FAILED)

static enum verdict verdict_of(int error)
{
	return error ? VERDICT_FAILED : VERDICT_PASSED;
}

static enum verdict check_kernel(struct examination *examination)
{
	struct utsname system = { 0 };

	uname(&system);
	buffer__format(&examination->found, "Linux %s on %s", system.release, system.machine);
	if (strverscmp(system.release, "6.13") >= 0)
		buffer__add_string(&examination->found,
				   "; bpfthr avoids the uprobe crash of 6.13 and later");
	return verdict_of(requirements_check_version());
}

static enum verdict check_btf(struct examination *examination)
{
	if (requirements_check_btf())
		return VERDICT_FAILED;
	struct btf *btf = btf__parse_raw(KERNEL_BTF_PATH);

	if (!btf)
		return FAILED("cannot parse " KERNEL_BTF_PATH ": %m. Upgrade libbpf.");
	buffer__format(&examination->found, "%s types", units_count(btf__type_cnt(btf)).text);
	btf__free(btf);
	return VERDICT_PASSED;
}

static enum verdict check_proc(struct examination *examination)
{
	if (requirements_check_proc())
		return VERDICT_FAILED;
	if (!is_in_host_pid_namespace())
		return LIMITED(
			"only this pid namespace's processes can be profiled. To profile the host from a container, share its pid namespace (--pid=host, hostPID).");
	buffer__add_string(&examination->found, "the host's pid namespace");
	return VERDICT_PASSED;
}

static enum verdict check_lockdown(struct examination *examination)
{
	AUTO(buffer__free) struct buffer modes = { 0 };

	file_read_path(AT_FDCWD, "/sys/kernel/security/lockdown", KIB, &modes);
	const char *chosen = strchr(buffer__string(&modes), '[') ?: "[not reported]";

	buffer__add(&examination->found, chosen + 1, strcspn(chosen + 1, "]"));
	if (strcmp(buffer__string(&examination->found), "confidentiality") != 0)
		return VERDICT_PASSED;
	return FAILED(
		"in this mode BPF may not read the kernel's memory. Boot with lockdown=integrity.");
}

static enum verdict check_bpf(struct examination *examination)
{
	if (requirements_check_capabilities())
		return VERDICT_FAILED;
	if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) != 1)
		return FAILED(
			"the kernel refuses BPF programs despite the capabilities. Run outside any user namespace, and let seccomp, SELinux or AppArmor allow the bpf call.");
	buffer__add_string(&examination->found, "programs load");
	return VERDICT_PASSED;
}

static enum verdict check_perf_events(struct examination *examination)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .disabled = 1 };
	const long paranoia = kernel_setting("perf_event_paranoid", 0);
	AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, sched_getcpu(), -1,
					 PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && paranoia > 2 && !has_capability(CAP_SYS_ADMIN))
		return FAILED(
			"cannot open one: %m. With kernel.perf_event_paranoid at %ld it takes CAP_SYS_ADMIN: run with sudo, or set that sysctl to 2.",
			paranoia);
	if (fd < 0)
		return FAILED(
			"cannot open one: %m. Run with sudo or CAP_PERFMON, and let seccomp allow perf_event_open.");
	buffer__format(&examination->found, "kernel.perf_event_paranoid is %ld", paranoia);
	return VERDICT_PASSED;
}

static enum verdict check_rate(struct examination *examination)
{
	buffer__format(&examination->found, "up to %s Hz",
		       units_count(kernel_setting("perf_event_max_sample_rate", 0)).text);
	return requirements_check_rate(INTERACTIVE_RATE_HZ) ? VERDICT_LIMITED : VERDICT_PASSED;
}

/* A process that is not dumpable is as closed to its own user as to any other. */
static bool can_look_into_closed_process(void)
{
	const int was_dumpable = prctl(PR_GET_DUMPABLE) == 1;

	prctl(PR_SET_DUMPABLE, 0);
	const pid_t child = trial_start_child();

	prctl(PR_SET_DUMPABLE, was_dumpable);
	AUTO_FREE char *path = string_format("/proc/%d/root", child);
	AUTO_CLOSE int root = open(path, O_PATH | O_CLOEXEC);

	trial_end_child(child);
	return root >= 0;
}

static enum verdict check_other_users(struct examination *examination)
{
	if (!can_look_into_closed_process())
		return LIMITED(
			"their processes and containers will lack names and whole stacks. Run with sudo or CAP_SYS_PTRACE.");
	if (!has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE))
		return LIMITED(
			"their private files cannot be read. Run with sudo or CAP_DAC_READ_SEARCH.");
	buffer__add_string(&examination->found, "their processes and files can be read");
	return VERDICT_PASSED;
}

static enum verdict check_deleted_files(struct examination *examination)
{
	DIR *mapped = opendir("/proc/self/map_files");
	bool can_open = false;

	for (const struct dirent *entry; mapped && !can_open && (entry = readdir(mapped));) {
		AUTO_CLOSE int fd = file_open_regular(dirfd(mapped), entry->d_name, 0, NULL);

		can_open = fd >= 0;
	}
	if (mapped)
		closedir(mapped);
	if (!can_open)
		return LIMITED(
			"programs that were deleted, replaced or run from memory will lack names and whole stacks. Run with sudo or CAP_CHECKPOINT_RESTORE.");
	buffer__add_string(&examination->found, "they can be opened while mapped");
	return VERDICT_PASSED;
}

static enum verdict check_paths(struct examination *examination)
{
	if (requirements_check_openat2())
		return VERDICT_LIMITED;
	buffer__add_string(&examination->found,
			   "paths can be resolved within a process's own root");
	return VERDICT_PASSED;
}

static enum verdict check_cgroups(struct examination *examination)
{
	const struct cgroup_hierarchy hierarchy =
		container_resolver__hierarchy(examination->containers);

	if (!*hierarchy.mount)
		return LIMITED(
			"none are mounted, so containers cannot be told apart. Run: mount -t cgroup2 cgroup2 /sys/fs/cgroup");
	buffer__format(&examination->found, "v%d at %s", hierarchy.id ? 1 : 2, hierarchy.mount);
	if (hierarchy.is_whole)
		return VERDICT_PASSED;
	return LIMITED(
		"only this container's own cgroups are visible. Share the host's pid namespace, or mount its /sys/fs/cgroup.");
}

static enum verdict check_runtimes(struct examination *examination)
{
	AUTO(candidates__free) struct candidates running = { 0 };
	AUTO(string_pool__free) struct string_pool runtimes = { 0 };
	size_t unnamed = 0;

	container_resolver__list(examination->containers, &running);
	vector_for_each(candidate, &running) {
		unnamed += !*container__get(&candidate->container, CONTAINER_NAME);
		string_pool__intern(&runtimes,
				    container__get(&candidate->container, CONTAINER_RUNTIME));
	}
	buffer__format(&examination->found, "%zu running", running.count);
	vector_for_each(runtime, &runtimes.strings)
		buffer__format(&examination->found, ", %s", *runtime);
	if (!unnamed)
		return VERDICT_PASSED;
	return LIMITED(
		"the state of %zu cannot be read, so they will have only ids. Run with sudo, and if a runtime keeps it in an unusual place, give that (see --help).",
		unnamed);
}

static enum verdict check_recording(struct examination *examination)
{
	struct profile_totals totals;

	if (trial_record(examination->containers, &totals))
		return VERDICT_FAILED;
	const uint64_t whole = totals.samples_by_end[STACK_WHOLE];

	if (!totals.samples)
		return FAILED(
			"a busy process gave no sample. If a hypervisor or sandbox emulates this kernel, record outside it.");
	buffer__format(
		&examination->found, "%s samples of a busy process, %s whole",
		units_count(totals.samples).text,
		units_share(whole, totals.samples - totals.samples_by_end[STACK_NO_USER]).text);
	return whole ? VERDICT_PASSED
		     : LIMITED("no stack was whole. Record something, and run `bpfthr info` to see why.");
}

static enum verdict list_languages(struct examination *examination)
{
	for (size_t i = 0; runtime_at(i); i++)
		buffer__format(&examination->found, "%s%s %s", i ? "; " : "", runtime_at(i)->title,
			       runtime_at(i)->versions);
	return VERDICT_PASSED;
}

const struct check checks[] = {
	{ "kernel", check_kernel, false },
	{ "BTF", check_btf, false },
	{ "processes", check_proc, false },
	{ "lockdown", check_lockdown, false },
	{ "BPF", check_bpf, false },
	{ "perf events", check_perf_events, false },
	{ "sample rate", check_rate, false },
	{ "other users", check_other_users, false },
	{ "deleted files", check_deleted_files, false },
	{ "paths", check_paths, false },
	{ "cgroups", check_cgroups, false },
	{ "containers", check_runtimes, false },
	{ "languages", list_languages, false },
	{ "recording", check_recording, true },
	{ 0 },
};
