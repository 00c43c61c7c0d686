/*
 * symbolize FILE [DEBUG_DIR...]
 *
 * Names the link-time addresses on stdin, in hex, as a recording would, and prints a JSON object
 * for each. SYMBOLIZE_ROOT and SYMBOLIZE_UID give the root and the user of the pretended process.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "naming/module_names.h"

static void print_name(struct code_name name)
{
	AUTO(buffer__free) struct buffer line = { 0 };

	buffer__format(&line, "{\"start\": %" PRIu64 ", \"frames\": [", name.function_start);
	for (size_t i = 0; i < name.count; i++) {
		buffer__add_string(&line, i ? ", [" : "[");
		text_add_json(&line, name.frames[i].symbol);
		buffer__add_string(&line, ", ");
		text_add_json(&line, name.frames[i].file);
		buffer__format(&line, ", %u]", name.frames[i].line);
	}
	buffer__add_string(&line, "], \"shown\": [");
	for (size_t i = 0; i < name.count; i++) {
		AUTO_FREE char *shown = demangle(name.frames[i].symbol, NAME_SHORT);

		buffer__add_string(&line, i ? ", " : "");
		text_add_json(&line, shown ?: name.frames[i].symbol);
	}
	printf("%s]}\n", buffer__string(&line));
}

static void name_addresses(struct binary *binary, const struct debug_search *search)
{
	struct module_names *names = module_names__new(binary__build_id(binary));
	VECTOR(uint64_t) addresses = { 0 };

	for (uint64_t address; scanf("%" SCNx64, &address) == 1;)
		vector_push(&addresses, address);
	module_names__open(names, binary, search);
	module_names__read_dwarf(names, addresses.items, addresses.count, search);
	vector_for_each(address, &addresses)
		print_name(module_names__find(names, *address));
	module_names__free(names);
	vector_free(&addresses);
}

int main(int count, const char **arguments)
{
	if (count < 2)
		return log_error(1, "usage: symbolize FILE [DEBUG_DIR...] < ADDRESSES");
	const uid_t user = atoi(getenv("SYMBOLIZE_UID") ?: "0");
	struct file_root *root = file_root__new(open(getenv("SYMBOLIZE_ROOT") ?: "/", O_PATH));
	const struct debug_search search = { debug_dirs__new(arguments + 2),
					     { root, user, user },
					     .path = arguments[1] };
	const int fd = origin__open(&search.origin, search.path, NULL);
	struct binary *binary = NULL;
	const int error = fd < 0 ? fd : binary__open(fd, &binary);

	if (!error)
		name_addresses(binary, &search);
	binary__put(binary);
	debug_dirs__free(search.dirs);
	file_root__put(root);
	return error ? log_error(1, "cannot read %s: %s", search.path, strerror(-error)) : 0;
}
