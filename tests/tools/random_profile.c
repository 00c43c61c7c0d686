/* Large, seeded profiles: stacks that share their outer parts, of which a few are hot. */
#include <stdio.h>

#include "tests/tools/make_profile.h"

struct shape {
	size_t samples, stacks, functions, depth, processes, threads;
	bool unrelated; /* Stacks have only their root in common, and all the depth. */
	unsigned short random[3];
};

static size_t below(struct shape *shape, size_t limit)
{
	return limit ? (size_t)nrand48(shape->random) % limit : 0;
}

static uint32_t add_threads(struct maker *maker, const struct shape *shape)
{
	uint32_t context = 0;

	for (size_t i = 0; i < shape->threads; i++) {
		const profile_ref process = i % shape->processes + 1;
		const int32_t pid = 999 + (int32_t)process, tid = 1000 + (int32_t)i;
		char comm[32];

		snprintf(comm, sizeof(comm), "worker-%zu", i);
		profile_writer__set_process(
			maker->writer, process,
			&(struct profile_process){ pid, pid, 0, maker->start, 0, UNKNOWN_STATUS });
		profile_writer__set_program(maker->writer, process,
					    &(struct profile_program){ .process = process,
								       .exe = "/usr/bin/app",
								       .start = maker->start });
		profile_writer__set_thread(
			maker->writer, i + 1,
			&(struct profile_thread){ process, tid, comm, .start = maker->start });
		context = profile_writer__add_context(
			maker->writer,
			&(struct profile_context){ i + 1, process, 0, pid, tid, comm });
	}
	return context + 1 - shape->threads;
}

static uint32_t add_functions(struct maker *maker, const struct shape *shape)
{
	const uint32_t module = profile_writer__add_module(
		maker->writer,
		&(struct profile_module){ MODULE_FILE, "/usr/bin/app", "0123abcd", "" });
	uint32_t location = 0;

	for (size_t i = 0; i < shape->functions; i++) {
		char name[32], file[32];

		snprintf(name, sizeof(name), "function_%zu", i);
		snprintf(file, sizeof(file), "src/file_%zu.c", i / 20);
		location = profile_writer__add_location(maker->writer, module, 0x1000 + 0x40 * i);
		profile_writer__name_location(
			maker->writer, location, 0,
			&(struct profile_frame){ i ? name : "main", file, 10 + i % 20 * 30 }, 1);
	}
	return location + 1 - shape->functions;
}

/* Each stack keeps an outer part of the one before. They fill `frames` from its end, the root. */
static uint32_t *add_stacks(struct maker *maker, struct shape *shape, uint32_t first_location)
{
	AUTO_FREE uint32_t *frames = memory_new(shape->depth + 1, sizeof(*frames));
	uint32_t *stacks = memory_new(shape->stacks, sizeof(*stacks));
	uint32_t *end = frames + shape->depth + 1;
	size_t depth = 1;

	end[-1] = first_location;
	for (size_t i = 0; i < shape->stacks; i++) {
		size_t kept = depth - below(shape, 1 + below(shape, 1 + below(shape, depth)));

		depth = kept + 1 + below(shape, 6);
		depth = shape->unrelated ? shape->depth : MIN(depth, shape->depth);
		kept = shape->unrelated ? 1 : kept;
		for (kept = MIN(kept, depth - 1); kept < depth; kept++)
			*(end - kept - 1) =
				first_location + (kept ? below(shape, shape->functions) : 0);
		stacks[i] = profile_writer__intern_stack(maker->writer, STACK_WHOLE, end - depth,
							 depth);
	}
	return stacks;
}

void write_random(struct maker *maker, const json_t *description)
{
	struct shape shape = {
		.samples = number_in(description, "samples", 10000),
		.stacks = number_in(description, "stacks", 1000),
		.functions = number_in(description, "functions", 2000),
		.depth = number_in(description, "depth", 40),
		.processes = number_in(description, "processes", 2),
		.threads = number_in(description, "threads", 8),
		.unrelated = number_in(description, "unrelated", false),
		.random = { 1, 2, number_in(description, "seed", 1) },
	};
	const uint32_t first_context = add_threads(maker, &shape);
	AUTO_FREE uint32_t *stacks = add_stacks(maker, &shape, add_functions(maker, &shape));

	for (size_t i = 0; i < shape.samples; i++) {
		/* Every stack is sampled once before any is chosen by chance. */
		const size_t stack =
			i < shape.stacks
				? i
				: below(&shape, 1 + below(&shape, 1 + below(&shape, shape.stacks)));
		const struct profile_sample sample = {
			.time = maker->start + i * maker->period_ns +
				below(&shape, maker->period_ns / 100 + 1),
			.value = maker->period_ns,
			.cpu = i % 2,
			.context = first_context + below(&shape, shape.threads),
			.stack = stacks[stack],
		};

		maker__add_sample(maker, &sample);
	}
}
