#include "naming/module_code.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/guarded_file.h"
#include "binary/plt.h"
#include "naming/downloads.h"

#define LARGEST_FUNCTION MIB

enum {
	MOST_ROOTS = 256
};

struct module_code {
	const struct profile_module *module;
	struct binary *binary;
	struct disassembler *disassembler;
	struct debug_search search;
	struct module_names *names;
	struct plt got;
	struct string_pool strings;
};

/* A debug file has the build id and the headers, but not the bytes. */
static bool has_code(const struct binary *binary)
{
	const struct elf_section *text = elf_layout__section(binary__layout(binary), ".text");

	return !text || text->type != SHT_NOBITS;
}

/* Takes `fd`, which may be a negative errno. */
static void offer(struct module_code *code, int fd)
{
	struct binary *binary;

	if (fd < 0 || binary__open(fd, &binary))
		return;
	if (strcmp(binary__build_id(binary), code->module->build_id) == 0 && has_code(binary))
		code->binary = binary;
	else
		binary__put(binary);
}

/* Gives why it was not taken. */
static const char *try_recorded_path(struct module_code *code, const struct profile *profile)
{
	const uint64_t recorded = profile->start_unix_ns + (profile->end - profile->start);
	struct stat status;
	AUTO_CLOSE int fd = guarded_open(AT_FDCWD, code->module->path, 0, &status);

	if (fd < 0)
		return "was not found; give a folder that holds that build to --debug-dir";
	/* A copy may keep its time of writing, but not that of its last change. */
	if (*code->module->build_id || timespec_ns(status.st_ctim) <= recorded)
		offer(code, take_fd(&fd));
	return "has changed since it was recorded; give a folder that holds that build to --debug-dir";
}

/* A container's files, or a program that was replaced while it runs. */
static void try_processes(struct module_code *code, const struct profile *profile)
{
	size_t tried = 0;

	vector_for_each(process, &profile->processes) {
		if (code->binary || process->end || process->pid <= 0 || tried++ >= MOST_ROOTS)
			continue;
		AUTO_FREE char *exe = string_format("/proc/%d/exe", process->pid);
		AUTO_FREE char *root = string_format("/proc/%d/root", process->pid);
		const int fd = guarded_find(AT_FDCWD, root, O_DIRECTORY, 0);

		if (fd < 0)
			continue;
		const struct origin origin = { .root = file_root__new(fd) };

		offer(code, origin__open(&origin, code->module->path, NULL));
		if (!code->binary)
			offer(code, guarded_open(AT_FDCWD, exe, 0, NULL));
		file_root__put(origin.root);
	}
}

static void try_folders(struct module_code *code, const char *const *paths)
{
	struct debug_dirs *dirs = debug_dirs__new(paths);
	const char *path;

	for (size_t i = 0;
	     !code->binary && (path = debug_dirs__file(dirs, code->module->build_id, i, false));
	     i++)
		offer(code, guarded_open(AT_FDCWD, path, 0, NULL));
	debug_dirs__free(dirs);
}

static void open_names(struct module_code *code, const struct code_search *search,
		       struct downloads *downloads)
{
	const char *path = code->module->path;

	code->search = (struct debug_search){
		.dirs = debug_dirs__new(search->debug_dirs),
		.origin.root = file_root__new(open("/", O_PATH | O_CLOEXEC)),
		.path = path,
	};
	code->names = module_names__new(code->module->build_id);
	module_names__open(code->names, code->binary, &code->search);
	for (const char *id; downloads && (id = module_names__next_download(code->names));) {
		const int fd = downloads__fetch(downloads, FETCH_DEBUG_FILE, id, path);

		if (fd >= 0)
			module_names__supply(code->names, fd, &code->search);
	}
}

struct module_code *module_code__open(const struct profile *profile, uint32_t module,
				      const struct code_search *search, const char **problem)
{
	struct module_code *code = NEW(struct module_code);

	code->module = &profile->modules.items[module];
	const bool goes_further = search->is_thorough && is_build_id(code->module->build_id);
	struct downloads *downloads = goes_further ? downloads__new(NULL, NULL) : NULL;

	*problem = try_recorded_path(code, profile);
	if (goes_further) {
		try_processes(code, profile);
		try_folders(code, search->debug_dirs);
		try_folders(code, search->source_dirs);
		if (!code->binary)
			offer(code, downloads__fetch(downloads, FETCH_EXECUTABLE,
						     code->module->build_id, code->module->path));
	}
	if (code->binary && disassembler__new(binary__layout(code->binary), &code->disassembler))
		*problem = "has code that cannot be decoded here";
	if (code->disassembler)
		open_names(code, search, downloads);
	else
		module_code__free(TAKE(code));
	downloads__free(downloads);
	return code;
}

void module_code__free(struct module_code *code)
{
	if (!code)
		return;
	if (code->names) {
		module_names__free(code->names);
		debug_dirs__free(code->search.dirs);
		file_root__put(code->search.origin.root);
	}
	disassembler__free(code->disassembler);
	binary__put(code->binary);
	plt__free(&code->got);
	string_pool__free(&code->strings);
	free(code);
}

void module_code__decode(struct module_code *code, uint64_t address, uint64_t from,
			 instruction_list *instructions)
{
	const struct code_extent extent = module_names__extent(code->names, address);
	const uint64_t start = MAX(extent.start, from);

	if (extent.end <= start || extent.end - start > LARGEST_FUNCTION)
		return;
	const size_t size = extent.end - start;
	AUTO_FREE uint8_t *bytes = memory_resize(NULL, size, 1);

	if (binary__read_at_address(code->binary, start, bytes, size))
		return;
	for (size_t at = 0; at < size; at += vector_last(instructions)->size)
		vector_push(instructions, disassembler__decode(code->disassembler, bytes + at,
							       size - at, start + at));
}

void module_code__prepare(struct module_code *code, const instruction_list *instructions)
{
	AUTO_FREE uint64_t *addresses = memory_new(instructions->count + 1, sizeof(*addresses));

	for (size_t i = 0; i < instructions->count; i++)
		addresses[i] = instructions->items[i].address;
	module_names__read_dwarf(code->names, addresses, instructions->count, &code->search);
}

struct code_name module_code__name(struct module_code *code, uint64_t address)
{
	return module_names__find(code->names, address);
}

struct destination module_code__destination(struct module_code *code,
					    const struct instruction *instruction)
{
	struct plt_target slot = { .resolver = instruction->target };

	if (instruction->slot)
		plt__find_slot(&code->got, code->binary, instruction->slot, &code->strings, &slot);
	if (slot.name || !slot.resolver)
		return (struct destination){ .symbol = slot.name };
	const struct code_extent extent = module_names__extent(code->names, slot.resolver);

	return (struct destination){ extent.symbol, extent.end ? slot.resolver - extent.start : 0 };
}
