#include "naming/rename.h"

#include "naming/downloads.h"
#include "naming/module_names.h"

struct module_work {
	const struct profile_module *module;
	VECTOR(uint32_t) locations;
	bool has_lines;
	struct module_names *names;
};

struct renaming {
	struct profile *profile;
	struct debug_dirs *dirs;
	struct downloads *downloads;
};

static bool has_line(const struct profile *profile, const struct profile_location *location)
{
	return location->frame_count &&
	       profile->frames.items[location->first_frame + location->frame_count - 1].line;
}

static bool is_better(const struct profile *profile, const struct profile_location *old,
		      struct code_name name)
{
	if (!name.count || name.count != old->frame_count)
		return name.count > old->frame_count;
	return name.frames[name.count - 1].line && !has_line(profile, old);
}

static void apply(struct profile *profile, struct module_work *work,
		  const struct debug_search *search)
{
	const size_t count = work->locations.count;
	AUTO_FREE uint64_t *addresses = memory_new(count, sizeof(*addresses));

	for (size_t i = 0; i < count; i++)
		addresses[i] = profile->locations.items[work->locations.items[i]].address;
	module_names__read_dwarf(work->names, addresses, count, search);
	for (size_t i = 0; i < count; i++) {
		const uint32_t location = work->locations.items[i];
		const struct code_name name = module_names__find(work->names, addresses[i]);

		if (is_better(profile, &profile->locations.items[location], name))
			profile__rename_location(profile, location, 0, name.frames, name.count);
	}
}

/* Renames the module, unless a download should come first. Takes `fd`, the last one's or -1. */
static void advance(struct renaming *renaming, struct module_work *work, int fd)
{
	const struct debug_search search = { .dirs = renaming->dirs, .path = work->module->path };

	if (!work->names)
		work->names = module_names__new(work->module->build_id);
	module_names__open(work->names, NULL, &search);
	if (fd >= 0)
		module_names__supply(work->names, fd, &search);
	const char *build_id = renaming->downloads && !work->has_lines
				       ? module_names__next_download(work->names)
				       : NULL;

	if (build_id) {
		downloads__start(renaming->downloads, build_id, search.path, work);
		return;
	}
	if (module_names__has_debug_file(work->names))
		apply(renaming->profile, work, &search);
	module_names__free(work->names);
}

/* One for each module; those that no debug file can name get no locations. */
static struct module_work *divide(const struct profile *profile)
{
	struct module_work *all = memory_new(profile->modules.count, sizeof(*all));

	for (uint32_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];
		const struct profile_module *module = &profile->modules.items[location->module];
		struct module_work *work = &all[location->module];

		if ((module->kind != MODULE_FILE && module->kind != MODULE_VDSO) ||
		    !is_build_id(module->build_id))
			continue;
		work->module = module;
		work->has_lines |= has_line(profile, location);
		vector_push(&work->locations, i);
	}
	return all;
}

int profile__rename(struct profile *profile, const char *const *debug_dirs)
{
	const bool has_dirs = debug_dirs && *debug_dirs;
	const int error = debug_dirs_check(debug_dirs);

	if (error)
		return error;
	struct downloads *downloads = downloads__new(NULL, NULL);
	struct renaming renaming = { profile, debug_dirs__new(debug_dirs), downloads };
	AUTO_FREE struct module_work *all = divide(profile);
	struct download_result result;

	if (downloads)
		downloads__show_progress(downloads, true);
	for (size_t i = 0; i < profile->modules.count; i++)
		if (all[i].module && (has_dirs || !all[i].has_lines))
			advance(&renaming, &all[i], -1);
	while (downloads && downloads__take(downloads, true, &result))
		advance(&renaming, result.tag, result.fd);
	for (size_t i = 0; i < profile->modules.count; i++)
		vector_free(&all[i].locations);
	downloads__free(downloads);
	debug_dirs__free(renaming.dirs);
	return 0;
}
