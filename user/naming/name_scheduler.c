#include "naming/name_scheduler.h"

#include "base/clock.h"
#include "base/table.h"
#include "naming/module_names.h"

#define CACHE_BUDGET (16 * MIB)
/* A pass over DWARF costs about the same for one address of a unit as for a thousand. */
#define SHORTEST_WAIT (2 * SECOND)
#define SHORTEST_COMPRESSED_WAIT (60 * SECOND) /* Most recordings have ended by then. */
#define LONGEST_WAIT (120 * SECOND)
#define LONGEST_CONTAINER_WAIT (10 * SECOND) /* Waiting holds its filesystem. */
#define LINGER (2 * SECOND)

enum {
	/* The next pass waits this many times what the last one cost. */
	WAIT_PER_COST = 3000,
	/* Batches hold descriptors. Past the first limit none waits for DWARF, and past the second
	 * none for a download. */
	MOST_HELD_BATCHES = 64,
	MOST_BATCHES_FOR_DOWNLOADS = 256,
	MOST_MODULES = 256,
};

struct module {
	struct binary_identity identity;
	struct module_names *names;
	VECTOR(struct name_batch *) held; /* By epoch. */
	uint64_t due, last_cost;	  /* For the pass over DWARF. */
	uint64_t last_use;
	size_t footprint;
	bool is_open, is_downloading;
};

struct name_scheduler {
	struct debug_dirs *dirs;
	struct downloads *downloads;
	struct table modules; /* By identity. */
	size_t footprint;
	size_t held_batches, held_locations;
};

struct name_scheduler *name_scheduler__new(const char *const *debug_dirs,
					   struct downloads *downloads)
{
	struct name_scheduler *scheduler = NEW(struct name_scheduler);

	scheduler->dirs = debug_dirs__new(debug_dirs);
	scheduler->downloads = downloads;
	return scheduler;
}

void name_scheduler__free(struct name_scheduler *scheduler)
{
	name_scheduler__drop_caches(scheduler);
	table__free(&scheduler->modules);
	debug_dirs__free(scheduler->dirs);
	free(scheduler);
}

static void measure(struct name_scheduler *scheduler, struct module *module)
{
	scheduler->footprint -= module->footprint;
	module->footprint = module_names__footprint(module->names);
	scheduler->footprint += module->footprint;
}

/* Frees the module that was used least recently, of those that nothing waits for. */
static bool evict_one(struct name_scheduler *scheduler)
{
	struct module *oldest = NULL;

	table_for_each(entry, &scheduler->modules) {
		struct module *module = table_entry__pointer(entry);

		if (!module->held.count && (!oldest || module->last_use < oldest->last_use))
			oldest = module;
	}
	if (!oldest)
		return false;
	table__remove(&scheduler->modules, oldest->identity.words[0], oldest->identity.words[1]);
	scheduler->footprint -= oldest->footprint;
	module_names__free(oldest->names);
	vector_free(&oldest->held);
	free(oldest);
	return true;
}

static void keep_budget(struct name_scheduler *scheduler)
{
	while ((scheduler->footprint > CACHE_BUDGET || scheduler->modules.count > MOST_MODULES) &&
	       evict_one(scheduler))
		;
}

void name_scheduler__drop_caches(struct name_scheduler *scheduler)
{
	while (evict_one(scheduler))
		;
}

static struct module *module_of(struct name_scheduler *scheduler, const struct binary *binary)
{
	const struct binary_identity identity = binary__identity(binary);
	struct module *module =
		table__get_pointer(&scheduler->modules, identity.words[0], identity.words[1]);

	if (module)
		return module;
	module = NEW(struct module);
	*module = (struct module){ .identity = identity,
				   .names = module_names__new(binary__build_id(binary)) };
	table__put_pointer(&scheduler->modules, identity.words[0], identity.words[1], module);
	return module;
}

static struct debug_search open_for(struct name_scheduler *scheduler, struct module *module,
				    const struct name_batch *batch)
{
	const struct debug_search search = { scheduler->dirs, batch->origin, .path = batch->path };

	module_names__open(module->names, batch->binary, &search);
	module->is_open = true;
	return search;
}

static void start_download(struct name_scheduler *scheduler, struct module *module,
			   const char *path)
{
	const char *build_id = scheduler->downloads && !module->is_downloading &&
					       scheduler->held_batches < MOST_BATCHES_FOR_DOWNLOADS
				       ? module_names__next_download(module->names)
				       : NULL;

	if (!build_id)
		return;
	downloads__start(scheduler->downloads, build_id, path, module);
	module->is_downloading = true;
}

static void write_name(const struct name_batch *batch, uint32_t location, struct code_name name)
{
	profile_writer__name_location(batch->writer, location, name.function_start, name.frames,
				      name.count);
}

static uint64_t wait_for_dwarf(const struct module *module, const struct origin *origin)
{
	const uint64_t least = module_names__dwarf(module->names) == COMPRESSED_DWARF
				       ? SHORTEST_COMPRESSED_WAIT
				       : SHORTEST_WAIT;

	return MIN(MAX(module->last_cost * WAIT_PER_COST, least),
		   file_root__is_own(origin->root) ? LONGEST_WAIT : LONGEST_CONTAINER_WAIT);
}

static void hold(struct name_scheduler *scheduler, struct module *module, struct name_batch *batch)
{
	struct name_batch *last = module->held.count ? *vector_last(&module->held) : NULL;

	scheduler->held_locations += batch->locations.count;
	if (!last)
		module->due = clock_now() + wait_for_dwarf(module, &batch->origin);
	if (last && last->writer == batch->writer && last->epoch == batch->epoch &&
	    last->binary == batch->binary) {
		vector_for_each(location, &batch->locations)
			vector_push(&last->locations, *location);
		name_batch__free(batch);
		return;
	}
	vector_push(&module->held, batch);
	scheduler->held_batches++;
}

/* One pass over the DWARF for all that is held. What it cannot better stays as it was written. */
static void answer_held(struct name_scheduler *scheduler, struct module *module)
{
	const struct debug_search search = open_for(scheduler, module, *vector_last(&module->held));
	const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	VECTOR(uint64_t) addresses = { 0 };

	vector_for_each(batch, &module->held)
		vector_for_each(location, &(*batch)->locations)
			vector_push(&addresses, location->address);
	module_names__read_dwarf(module->names, addresses.items, addresses.count, &search);
	vector_for_each(batch, &module->held) {
		vector_for_each(location, &(*batch)->locations) {
			const struct code_name name =
				module_names__find(module->names, location->address);

			if (name.count)
				write_name(*batch, location->id, name);
		}
		name_batch__free(*batch);
	}
	scheduler->held_locations -= addresses.count;
	scheduler->held_batches -= module->held.count;
	module->held.count = 0;
	vector_free(&addresses);
	module->last_cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	measure(scheduler, module);
}

void name_scheduler__accept(struct name_scheduler *scheduler, struct name_batch *batch)
{
	struct module *module = module_of(scheduler, batch->binary);
	size_t unfinished = 0;

	open_for(scheduler, module, batch);
	vector_for_each(location, &batch->locations) {
		const struct code_name name = module_names__find(module->names, location->address);

		write_name(batch, location->id, name);
		if (!name.is_final)
			batch->locations.items[unfinished++] = *location;
	}
	batch->locations.count = unfinished;
	if (unfinished)
		start_download(scheduler, module, batch->path);
	if (unfinished &&
	    (module->is_downloading || module_names__dwarf(module->names) != NO_DWARF))
		hold(scheduler, module, batch);
	else
		name_batch__free(batch);
	if (module->held.count && !module->is_downloading &&
	    scheduler->held_batches > MOST_HELD_BATCHES)
		answer_held(scheduler, module);
	module->last_use = clock_now();
	measure(scheduler, module);
	keep_budget(scheduler);
}

static void collect_downloads(struct name_scheduler *scheduler)
{
	struct download_result result;

	while (scheduler->downloads && downloads__take(scheduler->downloads, false, &result)) {
		struct module *module = result.tag;
		const struct debug_search search =
			open_for(scheduler, module, *vector_last(&module->held));

		module->is_downloading = false;
		module->due = 0;
		if (result.fd >= 0)
			module_names__supply(module->names, result.fd, &search);
		start_download(scheduler, module, search.path);
	}
}

/* When the module next needs attention. */
static uint64_t next_step(const struct module *module, uint64_t urgent_epochs)
{
	if (module->is_downloading)
		return END_OF_TIME;
	if (module->held.count)
		return module->held.items[0]->epoch < urgent_epochs ? 0 : module->due;
	return module->is_open ? module->last_use + LINGER : END_OF_TIME;
}

static struct module *most_pressing(const struct name_scheduler *scheduler, uint64_t urgent_epochs)
{
	struct module *first = NULL;

	table_for_each(entry, &scheduler->modules) {
		struct module *module = table_entry__pointer(entry);

		if (!first || next_step(module, urgent_epochs) < next_step(first, urgent_epochs))
			first = module;
	}
	return first;
}

uint64_t name_scheduler__work(struct name_scheduler *scheduler, uint64_t urgent_epochs)
{
	collect_downloads(scheduler);
	for (struct module *module; (module = most_pressing(scheduler, urgent_epochs));) {
		if (next_step(module, urgent_epochs) > clock_now())
			return next_step(module, urgent_epochs);
		if (module->held.count) {
			answer_held(scheduler, module);
			keep_budget(scheduler);
		} else {
			module_names__close(module->names);
			module->is_open = false;
			measure(scheduler, module);
		}
	}
	return END_OF_TIME;
}

uint64_t name_scheduler__oldest_epoch(const struct name_scheduler *scheduler)
{
	uint64_t oldest = UINT64_MAX;

	table_for_each(entry, &scheduler->modules) {
		const struct module *module = table_entry__pointer(entry);

		if (module->held.count)
			oldest = MIN(oldest, module->held.items[0]->epoch);
	}
	return oldest;
}

size_t name_scheduler__held_locations(const struct name_scheduler *scheduler)
{
	return scheduler->held_locations;
}
