#include "capture/kernel/runtime_programs.h"

#include <bpf/bpf.h>

#include "base/memory.h"
#include "capture/kernel/skeleton.h"

#include <runtime_programs.skel.h>

static struct bpf_map *successor_map(const struct bpf_programs *first,
				     const struct bpf_program *program)
{
	AUTO_FREE char *name = string_format("%s_successor", bpf_program__name(program));

	return bpf_object__find_map_by_name(first->obj, name);
}

static int share_maps(const struct bpf_programs *first, struct runtime_programs *second)
{
	int error = bpf_map__reuse_fd(second->maps.bss, bpf_map__fd(first->maps.bss));
	struct bpf_map *map;

	bpf_object__for_each_map(map, second->obj)
	{
		const struct bpf_map *twin =
			bpf_object__find_map_by_name(first->obj, bpf_map__name(map));

		if (twin && !bpf_map__autocreate(twin))
			bpf_map__set_autocreate(map, false);
		else if (twin && !bpf_map__is_internal(map))
			error = error ?: bpf_map__reuse_fd(map, bpf_map__fd(twin));
	}
	return error;
}

static void choose_programs(const struct bpf_programs *first, struct runtime_programs *second)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, second->obj) bpf_program__set_autoload(
		program,
		(successor_map(first, program) || program == second->progs.report_waiting) &&
			bpf_program__autoload(bpf_object__find_program_by_name(
				first->obj, bpf_program__name(program))));
}

/* A program that may sleep cannot hand over, but this one runs only when it is asked to. */
static int replace_wait_report(struct bpf_programs *first, const struct bpf_program *program)
{
	struct bpf_link *link = bpf_program__attach(program);

	if (!link)
		return -errno;
	bpf_link__destroy(first->links.report_waiting);
	first->links.report_waiting = link;
	return 0;
}

static int take_over(struct bpf_programs *first, const struct runtime_programs *second)
{
	struct bpf_program *program;
	int error = 0;

	bpf_object__for_each_program(program, second->obj)
	{
		const int index = 0, fd = bpf_program__fd(program);

		if (error || !bpf_program__autoload(program))
			continue;
		error = program == second->progs.report_waiting
				? replace_wait_report(first, program)
				: bpf_map_update_elem(bpf_map__fd(successor_map(first, program)),
						      &index, &fd, BPF_ANY);
	}
	return error;
}

int load_runtime_programs(struct bpf_programs *first, const struct kernel_types *types,
			  uint32_t runtimes)
{
	LIBBPF_OPTS(bpf_object_open_opts, opening, .btf_custom_path = types->path);
	struct runtime_programs *second = runtime_programs__open_opts(&opening);

	if (!second)
		return -errno;
	_Static_assert(sizeof(*first->bss) == sizeof(*second->bss), "the variables are shared");
	second->rodata->settings = first->rodata->settings;
	second->rodata->settings.runtimes = runtimes;
	bpf_map__set_max_entries(second->maps.workspaces, first->rodata->settings.workspace_count);
	choose_programs(first, second);
	const int error = share_maps(first, second) ?: runtime_programs__load(second) ?: take_over(first, second);

	runtime_programs__destroy(second);
	return error;
}
