#include "capture/kernel/probes.h"

#include <errno.h>

#include "base/log.h"
#include "base/memory.h"
#include "capture/kernel/skeleton.h"

#define RESUME_FUNCTION "finish_task_switch"

static bool has_kprobes(void)
{
	return access("/sys/bus/event_source/devices/kprobe", F_OK) == 0;
}

void probes_choose(struct bpf_programs *bpf, bool off_cpu, bool has_resume_tracepoint)
{
	bpf_program__set_autoload(bpf->progs.on_switch, off_cpu);
	bpf_program__set_autoload(bpf->progs.on_waking, off_cpu);
	bpf_program__set_autoload(bpf->progs.on_wakeup, off_cpu);
	bpf_program__set_autoload(bpf->progs.adopt_waiting, off_cpu);
	bpf_program__set_autoload(bpf->progs.report_waiting, off_cpu);
	bpf_program__set_autoload(bpf->progs.on_resume, off_cpu && has_resume_tracepoint);
	bpf_program__set_autoload(bpf->progs.on_resume_probe, off_cpu && !has_resume_tracepoint);

	bpf_program__set_autoload(bpf->progs.on_move_probe, has_kprobes());
	bpf_program__set_autoattach(bpf->progs.on_move_probe, false);
	bpf_program__set_autoattach(bpf->progs.on_move, false);
}

/* Compilers add suffixes such as ".isra.0" to a static function's name. */
static struct bpf_link *probe_resumption(const struct bpf_program *program)
{
	static const char *const names[] = { RESUME_FUNCTION ".isra.0", RESUME_FUNCTION,
					     RESUME_FUNCTION ".constprop.0" };
	struct bpf_link *link = NULL;

	for (size_t i = 0; !link && i < ARRAY_SIZE(names); i++)
		link = bpf_program__attach_kprobe(program, false, names[i]);
	return link;
}

int probes_attach(struct bpf_programs *bpf)
{
	if (bpf_program__autoload(bpf->progs.on_move_probe))
		bpf->links.on_move_probe = bpf_program__attach(bpf->progs.on_move_probe);
	/* Even with kprobes, the function may have been inlined. */
	if (!bpf->links.on_move_probe)
		bpf->links.on_move = bpf_program__attach(bpf->progs.on_move);
	if (!bpf->links.on_move_probe && !bpf->links.on_move)
		log_debug("cannot watch mremap; moved code is found only when it is sampled");

	if (!bpf_program__autoload(bpf->progs.on_resume_probe))
		return 0;
	bpf->links.on_resume_probe = probe_resumption(bpf->progs.on_resume_probe);
	if (bpf->links.on_resume_probe)
		return 0;
	return log_error(-ENOSYS, "--off-cpu cannot probe " RESUME_FUNCTION
				  ": %m. Before Linux 6.15 it needs CONFIG_KPROBES.");
}
