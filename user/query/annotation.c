#include "query/annotation.h"

#include <errno.h>

#include "base/log.h"
#include "query/lookup.h"
#include "query/words.h"

enum {
	MOST_NOTES = 20
};

uint32_t annotation__line(struct annotation *annotation, struct annotated_line place)
{
	const uint32_t function = string_pool__intern(&annotation->strings, place.function);
	const uint32_t file = string_pool__intern(&annotation->strings, place.file);

	place.depth = place.caller ? annotation->lines.items[place.caller].depth + 1 : 0;
	/* Only a forged profile goes deeper. */
	if (place.depth >= MOST_INLINED_FRAMES)
		return place.caller;
	uint64_t *number =
		table__slot(&annotation->line_numbers, (uint64_t)place.caller << 32 | function,
			    (uint64_t)file << 32 | place.line);

	if (!*number) {
		place.function = string_pool__get(&annotation->strings, function);
		place.file = string_pool__get(&annotation->strings, file);
		*number = annotation->lines.count;
		vector_push(&annotation->lines, place);
	}
	return *number;
}

void annotation__note(struct annotation *annotation, char *sentence)
{
	bool is_wanted = annotation->notes.items.count < MOST_NOTES;

	vector_for_each(note, &annotation->notes.items)
		is_wanted &= strcmp(*note, sentence) != 0;
	if (is_wanted)
		vector_push(&annotation->notes.items, sentence);
	else
		free(sentence);
}

/* One pass over the stacks. */
struct gathering {
	struct annotation *annotation;
	struct table site_numbers; /* By location. */
	const struct tally_cell *cell;
	struct frame_list frames;
	size_t self;
};

/* A recursive function is several times in a stack, and counts once. */
static void add_once(struct amount *total, const void **last_cell, const struct tally_cell *cell)
{
	if (*last_cell != cell)
		amount__add(total, cell->amount);
	*last_cell = cell;
}

static struct annotated_site *site_of(struct gathering *gathering,
				      const struct function_frame *frame)
{
	struct annotation *annotation = gathering->annotation;
	const struct profile_location *location =
		&annotation->query->profile->locations.items[frame->location];
	uint64_t *number = table__slot(&gathering->site_numbers, frame->location, 0);

	if (!*number) {
		vector_push(&annotation->sites,
			    (struct annotated_site){ .module = location->module,
						     .address = location->address,
						     .is_inlined = frame->inlined });
		*number = annotation->sites.count;
	}
	return &annotation->sites.items[*number - 1];
}

/* For the function's frame at `index`, and those inlined into it. Gives the last one's index. */
static size_t add_call(struct gathering *gathering, size_t index)
{
	struct annotation *annotation = gathering->annotation;
	const struct function_frame *frames = gathering->frames.items;
	const struct tally_cell *cell = gathering->cell;
	struct annotated_site *site = site_of(gathering, &frames[index]);

	add_once(&site->total, &site->last_cell, cell);
	for (uint32_t caller = 0;; index--) {
		const struct function_frame *frame = &frames[index];

		site->line = annotation__line(
			annotation,
			(struct annotated_line){
				functions__get(annotation->query->functions, frame->function)->name,
				frame->file, frame->line, site->module, .caller = caller });
		struct annotated_line *line = &annotation->lines.items[site->line];

		add_once(&line->total, &line->last_cell, cell);
		if (index == gathering->self) {
			amount__add(&line->self, cell->amount);
			amount__add(&site->self, cell->amount);
			amount__add(&annotation->self, cell->amount);
		}
		if (!index || !frames[index - 1].inlined ||
		    frames[index - 1].location != frame->location)
			return index;
		caller = site->line;
	}
}

static void gather(struct annotation *annotation, const struct tally *tally)
{
	struct functions *functions = annotation->query->functions;
	struct gathering gathering = { .annotation = annotation };

	vector_for_each(cell, &tally->cells) {
		size_t innermost = SIZE_MAX;

		functions__expand(functions, cell->stack, &gathering.frames);
		gathering.cell = cell;
		gathering.self = tally_cell__self_frame(cell, functions, &gathering.frames);
		for (size_t i = gathering.frames.count; i-- > 0;) {
			if (strcmp(functions__get(functions, gathering.frames.items[i].function)
					   ->name,
				   annotation->function) != 0)
				continue;
			innermost = i = add_call(&gathering, i);
		}
		if (innermost == SIZE_MAX)
			continue;
		struct annotated_site *site =
			site_of(&gathering, &gathering.frames.items[innermost]);

		amount__add(&annotation->total, cell->amount);
		site->heat += cell->amount.value;
		annotation->lines.items[site->line].heat += cell->amount.value;
	}
	vector_free(&gathering.frames);
	table__free(&gathering.site_numbers);
}

/* Of real functions, by their own samples and the kernel's work for them. */
static const char *hottest_function(const struct query *query, const struct tally *tally)
{
	AUTO(table__free) struct table values = { 0 };
	struct frame_list frames = { 0 };
	const char *hottest = NULL;
	uint64_t most = 0;

	vector_for_each(cell, &tally->cells) {
		functions__expand(query->functions, cell->stack, &frames);
		size_t index = functions__first_user_frame(query->functions, &frames);

		while (index + 1 < frames.count && frames.items[index].inlined)
			index++;
		const struct function *function =
			functions__get(query->functions, frames.items[index].function);

		if (function__is_marker(function) || !cell->amount.value)
			continue;
		const uint64_t value = *table__slot(&values, (uintptr_t)function->name, 0) +=
			cell->amount.value;

		hottest = value > most ? function->name : hottest;
		most = MAX(most, value);
	}
	vector_free(&frames);
	if (!hottest)
		log_failure("no function has samples, so there is nothing to annotate.");
	return hottest;
}

static int compare_sites(const void *left, const void *right)
{
	const struct annotated_site *a = left, *b = right;

	return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address);
}

static int compare_lines(const void *left, const void *right, void *all)
{
	const struct annotated_line *lines = all;
	const struct annotated_line *a = lines + *(const uint32_t *)left;
	const struct annotated_line *b = lines + *(const uint32_t *)right;
	const int by_depth = COMPARE(a->depth, b->depth);

	while (a->depth > b->depth)
		a = lines + a->caller;
	while (b->depth > a->depth)
		b = lines + b->caller;
	if (a == b)
		return by_depth;
	for (; a->caller != b->caller; b = lines + b->caller)
		a = lines + a->caller;
	return strcmp(a->function, b->function) ?: strcmp(a->file, b->file)
		       ?: COMPARE(a->line, b->line);
}

/* Lines without samples are known from the code. Only the function's own are worth showing. */
static void put_in_order(struct annotation *annotation)
{
	for (uint32_t number = 1; number < annotation->lines.count; number++) {
		const struct annotated_line *line = &annotation->lines.items[number];

		if (line->total.samples || (!line->caller && line->line))
			vector_push(&annotation->order, number);
	}
	if (annotation->order.count)
		qsort_r(annotation->order.items, annotation->order.count, sizeof(uint32_t),
			compare_lines, annotation->lines.items);
}

static void check_source(struct annotation *annotation, const struct annotated_line *line)
{
	const struct profile_module *module =
		&annotation->query->profile->modules.items[line->module];

	if (!*line->file || (!line->line && annotation->order.count == 1)) {
		annotation__note(annotation, string_format("No line information: %s",
							   missing_lines_remedy(module)));
		return;
	}
	const struct source_text *source = annotation__source(annotation, line);

	if (!source->path)
		annotation__note(annotation, string_format("%s %s.", line->file, source->problem));
	else if (source->may_differ || line->line > source->lines.count)
		annotation__note(
			annotation,
			string_format(
				"%s %s, so its lines may not be those that ran. Give --source-dir a folder with the version that did.",
				source->path,
				source->may_differ
					? "is newer than the program and may have changed"
					: "has changed, and is now too short"));
}

int annotation__build(struct annotation *annotation, struct query *query,
		      const struct annotation_options *options)
{
	AUTO(tally__free) struct tally tally = { .keys = TALLY_STACK };
	const int error = tally__add_query(&tally, query);

	*annotation = (struct annotation){ .query = query, .whole = tally.total };
	if (error)
		return error;
	annotation->function = options->function ? lookup_function(query, &tally, options->function)
						 : hottest_function(query, &tally);
	if (!annotation->function)
		return -ENOENT;
	annotation->sources = source_texts__new(query->profile, options->source_dirs);
	vector_push(&annotation->lines, (struct annotated_line){ .function = "", .file = "" });
	gather(annotation, &tally);
	vector_sort(&annotation->sites, compare_sites);
	annotation__add_instructions(annotation, options);
	put_in_order(annotation);
	vector_for_each(number, &annotation->order)
		if (annotation->lines.items[*number].total.samples)
			check_source(annotation, &annotation->lines.items[*number]);
	return 0;
}

void annotation__free(struct annotation *annotation)
{
	vector_free(&annotation->lines);
	vector_free(&annotation->order);
	vector_free(&annotation->sites);
	vector_free(&annotation->instructions);
	advice__free(&annotation->notes);
	source_texts__free(annotation->sources);
	table__free(&annotation->line_numbers);
	string_pool__free(&annotation->strings);
}

bool annotation__has_skid(const struct annotation *annotation)
{
	static const char *const parts[] = { "cycles", "instructions", "cache",	 "branch",
					     "loads",  "stores",       "misses", "prefetch" };
	const struct measure *measure = &annotation->query->measure;
	bool is_hardware = false;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		is_hardware |= strcasestr(measure->name, parts[i]) && !strchr(measure->name, ':');
	return measure->is_cpu || measure->kind == MEASURE_WALL || is_hardware;
}
