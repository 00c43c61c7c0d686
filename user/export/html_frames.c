/*
 * Framings: the page's stacks as a tree of calls, and as a tree of those frames that have lines.
 * Where machinery is folded away, there is a second framing that has it.
 */
#include "export/html_data.h"
#include "query/advice.h"

struct place {
	uint32_t label, file, line;
};

struct framing {
	struct flame_tree calls;
	struct call_tree lines; /* Its labels are places. */
	VECTOR(struct stack_nodes) call_nodes, line_nodes;
	VECTOR(struct place) places;
	VECTOR(const char *) why_no_lines; /* By label; NULL if all of its frames have lines. */
	struct table place_numbers;
	struct string_pool strings;
	struct frame_list frames;
	struct html_sources *sources;
};

static void framing__free(struct framing *framing)
{
	flame_tree__free(&framing->calls);
	call_tree__free(&framing->lines);
	vector_free(&framing->call_nodes);
	vector_free(&framing->line_nodes);
	vector_free(&framing->places);
	vector_free(&framing->why_no_lines);
	table__free(&framing->place_numbers);
	string_pool__free(&framing->strings);
	vector_free(&framing->frames);
}

/* 0 for a frame that has no line. */
static uint32_t place_of(struct framing *framing, const struct function_frame *frame,
			 uint32_t label)
{
	const struct profile *profile = framing->calls.query->profile;
	const uint32_t module = profile->locations.items[frame->location].module;

	if (!*frame->file) {
		if (label >= framing->why_no_lines.count)
			vector_resize(&framing->why_no_lines, label + 1);
		if (frame->location && !framing->why_no_lines.items[label])
			framing->why_no_lines.items[label] =
				missing_lines_remedy(&profile->modules.items[module]);
		return 0;
	}
	uint64_t *number = table__slot(&framing->place_numbers, (uintptr_t)frame->file,
				       (uint64_t)label << 32 | frame->line);

	if (!*number) {
		*number = framing->places.count;
		vector_push(&framing->places,
			    (struct place){ label,
					    string_pool__intern(&framing->strings, frame->file),
					    frame->line });
		if (framing->sources)
			html_sources__want(framing->sources, module, frame->file, frame->line);
	}
	return *number;
}

static void add_stack(struct framing *framing, const struct html_stack *stack)
{
	struct flame_tree *tree = &framing->calls;
	struct frame_list *frames = &framing->frames;
	const uint32_t program = flame_tree__program(tree, stack->title);
	struct stack_nodes call = { program, program }, line = { 0 };

	functions__expand_activity(tree->functions, stack->stack, stack->activity, frames);
	const size_t self = tally_cell__self_frame(
		&(struct tally_cell){ .activity = stack->activity }, tree->functions, frames);

	for (size_t i = stack->lacks_frames ? 0 : frames->count; i-- > 0;) {
		const uint32_t label = flame_tree__label(tree, frames->items[i].function);
		const uint32_t place = place_of(framing, &frames->items[i], label);

		call.leaf = call_tree__child(&tree->calls, call.leaf, label);
		if (place)
			line.leaf = call_tree__child(&framing->lines, line.leaf, place);
		if (i == self) {
			call.self = call.leaf;
			line.self = place ? line.leaf : 0;
		}
	}
	vector_push(&framing->call_nodes, call);
	vector_push(&framing->line_nodes, line);
}

static int by_arrival(UNUSED const struct call_tree *tree, uint32_t left, uint32_t right,
		      UNUSED const void *closure)
{
	return COMPARE(left, right);
}

static void add_columns(const struct framing *framing, const char *name, struct html_page *page)
{
	AUTO_FREE char *calls = string_format("%s.calls", name);
	AUTO_FREE char *lines = string_format("%s.lines", name);
	struct buffer *labels = html_page__column(page, name, "places.function"),
		      *files = html_page__column(page, name, "places.file"),
		      *numbers = html_page__column(page, name, "places.line");

	html_page__add_tree(page, calls, &framing->calls.calls, framing->call_nodes.items,
			    framing->call_nodes.count);
	html_page__add_tree(page, lines, &framing->lines, framing->line_nodes.items,
			    framing->line_nodes.count);
	vector_for_each(place, &framing->places) {
		buffer__add_uleb(labels, place->label);
		buffer__add_uleb(files, place->file);
		buffer__add_uleb(numbers, place->line);
	}
}

static void add_framing(struct html_data *data, const char *name, struct functions *functions,
			struct html_sources *sources)
{
	AUTO(framing__free) struct framing framing = { .sources = sources };
	struct html_page *page = &data->page;

	flame_tree__init(&framing.calls, data->query, FLAME_BY_PROGRAM);
	framing.calls.functions = functions;
	call_tree__init(&framing.lines);
	vector_resize(&framing.call_nodes, 1);
	vector_resize(&framing.line_nodes, 1);
	vector_resize(&framing.places, 1);
	for (size_t i = 1; i < data->stacks.count; i++)
		add_stack(&framing, &data->stacks.items[i]);
	flame_tree__finish(&framing.calls);
	call_tree__finish(&framing.lines, by_arrival, NULL);
	add_columns(&framing, name, page);
	vector_resize(&framing.why_no_lines, framing.calls.labels.count);
	json__begin_object(&page->json, NULL);
	json__string(&page->json, "name", name);
	json__begin_array(&page->json, "functions");
	for (size_t label = 0; label < framing.calls.labels.count; label++)
		html_page__add_function(page, &framing.calls.labels.items[label],
					framing.why_no_lines.items[label], &framing.strings);
	json__end_array(&page->json);
	html_page__add_strings(page, "strings", &framing.strings);
	json__end_object(&page->json);
}

static bool folds_machinery(const struct query *query)
{
	bool has_machinery = false, has_source = false;

	vector_for_each(module, &query->profile->modules) {
		has_machinery |= profile_module__is_machinery(module);
		has_source |= module->kind == MODULE_SOURCE;
	}
	return has_machinery && has_source && !query->folding->keeps_machinery;
}

void html_data__add_frames(struct html_data *data, struct html_sources *sources)
{
	const struct query *query = data->query;

	json__begin_array(&data->page.json, "framings");
	add_framing(data, "usual", query->functions, sources);
	if (folds_machinery(query)) {
		struct folding folding = *query->folding;

		folding.keeps_machinery = true;
		struct functions *functions =
			functions__new(query->profile, query->names, &folding);

		add_framing(data, "unfolded", functions, sources);
		functions__free(functions);
	}
	json__end_array(&data->page.json);
}
