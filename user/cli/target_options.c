#include "cli/target_options.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "container/resolver.h"

const struct option_group target_options = {
	"Target, if not a command",
	(const struct option_spec[]){
		{ "pid", 'p', "PID,...",
		  "These processes, and their current and future descendants" },
		{ "tid", 't', "TID,...", "Only these threads" },
		{ "cgroup", 0, "PATH", "This cgroup, and those beneath it" },
		{ "container", 0, "NAME", "This container, by name, id, or the start of its id" },
		{ "all", 'a', NULL, "The whole host" },
		{ 0 },
	},
};

/* The pid of the process that has this task, or 0. */
static int32_t process_of(int32_t tid)
{
	AUTO_FREE char *path = string_format("/proc/%d/status", tid);
	AUTO(buffer__free) struct buffer status = { 0 };

	/* A task's name comes first, but with its newlines escaped. */
	file_read_path(AT_FDCWD, path, MIB, &status);
	const char *line = strstr(buffer__string(&status), "\nTgid:");

	return line ? (int32_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

static void list_id(struct buffer *list, int32_t id)
{
	buffer__format(list, "%s%d", list->size ? ", " : "", id);
}

static int read_ids(struct chosen_target *chosen, const struct arguments *arguments,
		    const char *kind)
{
	const bool wants_processes = chosen->target.kind == TARGET_PROCESSES;
	AUTO(buffer__free) struct buffer alive = { 0 }, dead = { 0 };
	const int error = arguments__ids(arguments, kind, &chosen->ids);
	size_t kept = 0;

	if (error)
		return error;
	vector_for_each(id, &chosen->ids) {
		const int32_t pid = process_of(*id);

		if (!pid) {
			list_id(&dead, *id);
			continue;
		}
		if (wants_processes && pid != *id)
			log_info(
				"%d is a thread of process %d, so that process is sampled; -t takes the thread alone.",
				*id, pid);
		chosen->ids.items[kept] = wants_processes ? pid : *id;
		list_id(&alive, chosen->ids.items[kept++]);
	}
	chosen->ids.count = kept;
	if (!kept)
		return log_error(-ESRCH, "there is no %s with %s %s. Find it with `ps -e%s`.",
				 wants_processes ? "process" : "thread", kind,
				 buffer__string(&dead), wants_processes ? "f" : "L");
	if (dead.size)
		log_warning("%s %s does not exist; going on with the rest.", kind,
			    buffer__string(&dead));
	buffer__format(&chosen->description, "%s %s", kind, buffer__string(&alive));
	return 0;
}

static void describe_command(struct buffer *description, const struct arguments *arguments)
{
	/* Arguments can hold secrets. */
	const int count = arguments__has(arguments, "no-args") ? 1 : arguments->operand_count;

	for (int i = 0; i < count; i++)
		buffer__format(description, "%s%s", i ? " " : "", arguments->operands[i]);
}

static int check_one_target(const struct arguments *arguments, bool defaults_to_host)
{
	int count = arguments->operand_count > 0;

	for (const struct option_spec *spec = target_options.options; spec->name; spec++)
		count += arguments__has(arguments, spec->name);
	if (count == 1 || (!count && defaults_to_host))
		return 0;
	return log_error(
		-EINVAL,
		"%s takes %s target: -- COMMAND, -p PID, -t TID, --cgroup PATH, --container NAME or -a.%s",
		arguments->command->name, count ? "only one" : "a",
		count && arguments->operand_count ? " For a time limit, use -d." : "");
}

int chosen_target__read(struct chosen_target *chosen, const struct arguments *arguments,
			struct container_resolver *containers, bool defaults_to_host)
{
	struct target *target = &chosen->target;
	const int error = ARGUMENTS_AT_MOST_ONE(arguments, "cgroup", "container")
				  ?: check_one_target(arguments, defaults_to_host);

	if (error)
		return error;
	const char *cgroup = arguments__text(arguments, "cgroup", NULL);
	const char *container = arguments__text(arguments, "container", NULL);

	if (arguments__has(arguments, "pid") || arguments__has(arguments, "tid")) {
		target->kind = arguments__has(arguments, "pid") ? TARGET_PROCESSES : TARGET_THREADS;
		return read_ids(chosen, arguments,
				target->kind == TARGET_PROCESSES ? "pid" : "tid");
	}
	if (cgroup || container) {
		target->kind = TARGET_CGROUP;
		buffer__format(&chosen->description, "%s %s", cgroup ? "cgroup" : "container",
			       cgroup ?: container);
		chosen->cgroup = cgroup;
		chosen->container = container;
		return chosen_target__find_cgroup(chosen, containers);
	}
	target->kind = arguments->operand_count ? TARGET_COMMAND : TARGET_HOST;
	if (arguments->operand_count)
		describe_command(&chosen->description, arguments);
	else
		buffer__add_string(&chosen->description, "the whole host");
	return 0;
}
