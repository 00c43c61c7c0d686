#include "capture/kernel/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/table.h"

struct trimming {
	const struct btf *all;
	struct btf *kept;
	struct table ids; /* Of the kept types, by those that they had. */
};

int kernel_types__open(struct kernel_types *types)
{
	types->fd = memfd_create("kernel types", MFD_CLOEXEC);
	snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	return types->fd < 0 ? -errno : 0;
}

void kernel_types__close(struct kernel_types *types)
{
	cleanup_close(&types->fd);
}

/* Adding a type moves the others. */
static struct btf_type *kept_type(const struct trimming *trimming, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(trimming->kept, id);
}

/* Returns its new id. Relocation follows no pointer, so only what a type contains is kept with it.
 */
static uint32_t keep(struct trimming *trimming, uint32_t old_id)
{
	const struct btf_type *type = btf__type_by_id(trimming->all, old_id);
	int id = (int)table__get(&trimming->ids, old_id, 0);

	if (id || !old_id)
		return id;
	id = btf_is_ptr(type) ? btf__add_ptr(trimming->kept, 0)
			      : btf__add_type(trimming->kept, trimming->all, type);
	if (id < 0)
		memory_exhausted();
	table__put(&trimming->ids, old_id, 0, id);
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const uint32_t member = keep(trimming, btf_members(type)[i].type);

		btf_members(kept_type(trimming, id))[i].type = member;
	}
	if (btf_is_array(type)) {
		const struct btf_array array = { keep(trimming, btf_array(type)->type),
						 keep(trimming, btf_array(type)->index_type),
						 btf_array(type)->nelems };

		*btf_array(kept_type(trimming, id)) = array;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		const uint32_t base = keep(trimming, type->type);

		kept_type(trimming, id)->type = base;
	}
	return id;
}

/* 0 for a kind of type that the programs do not relocate by. */
static uint64_t name_key(const struct btf *types, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(types, id);

	if (!type->name_off || !(btf_is_composite(type) || btf_is_any_enum(type)))
		return 0;
	const char *name = btf__name_by_offset(types, type->name_off);

	return hash_bytes(name, strlen(name));
}

static void keep_those_named(struct trimming *trimming, const struct btf *own)
{
	AUTO(table__free) struct table names = { 0 };

	for (uint32_t id = 1; id < btf__type_cnt(own); id++)
		table__put(&names, name_key(own, id), 0, true);
	for (uint32_t id = 1, count = btf__type_cnt(trimming->all); id < count; id++) {
		const uint64_t key = name_key(trimming->all, id);

		if (key && table__get(&names, key, 0))
			keep(trimming, id);
	}
}

int kernel_types__fill(struct kernel_types *types, const struct bpf_object *object)
{
	struct btf *all = btf__load_vmlinux_btf();
	struct trimming trimming = { all, btf__new_empty(), { 0 } };
	int error = -ESRCH;
	uint32_t size;

	if (all && trimming.kept) {
		keep_those_named(&trimming, bpf_object__btf(object));
		const void *bytes = btf__raw_data(trimming.kept, &size);

		error = bytes ? file_write_all(types->fd, bytes, size) : -ENOMEM;
		types->has_resume_tracepoint =
			btf__find_by_name_kind(all, "btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF) >
			0;
	}
	table__free(&trimming.ids);
	btf__free(trimming.kept);
	btf__free(all);
	return error;
}
