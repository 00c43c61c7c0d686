#include "export/firefox_tables.h"

#include "base/string_pool.h"
#include "query/words.h"

/* A table as columns of numbers. Rows are found by two keys. */
enum {
	MOST_COLUMNS = 4,
	NULL_CELL = -2,
	NO_INDEX = -1,
};

struct row {
	int64_t cells[MOST_COLUMNS];
};

struct rows {
	struct table numbers; /* Counted from 1. */
	VECTOR(struct row) all;
};

struct firefox_tables {
	const struct query *query;
	struct rows stacks, frames, functions, resources, sources;
	struct string_pool strings;
	struct table sample_stacks; /* By stack and activity, counted from 1. */
	struct frame_list expanded;
};

static int64_t rows__intern(struct rows *rows, uint64_t key1, uint64_t key2, struct row row)
{
	uint64_t *number = table__slot(&rows->numbers, key1, key2);

	if (!*number) {
		vector_push(&rows->all, row);
		*number = rows->all.count;
	}
	return (int64_t)*number - 1;
}

static void rows__free(struct rows *rows)
{
	table__free(&rows->numbers);
	vector_free(&rows->all);
}

struct firefox_tables *firefox_tables__new(const struct query *query)
{
	struct firefox_tables *tables = NEW(struct firefox_tables);

	tables->query = query;
	return tables;
}

void firefox_tables__free(struct firefox_tables *tables)
{
	rows__free(&tables->stacks);
	rows__free(&tables->frames);
	rows__free(&tables->functions);
	rows__free(&tables->resources);
	rows__free(&tables->sources);
	string_pool__free(&tables->strings);
	table__free(&tables->sample_stacks);
	vector_free(&tables->expanded);
	free(tables);
}

uint32_t firefox_tables__string(struct firefox_tables *tables, const char *text)
{
	return string_pool__intern(&tables->strings, text);
}

/* In a table that has only a name. */
static int64_t named_row(struct firefox_tables *tables, struct rows *rows, const char *name,
			 int64_t if_empty)
{
	const uint32_t string = firefox_tables__string(tables, name);

	return string ? rows__intern(rows, string, 0, (struct row){ { string } }) : if_empty;
}

static int64_t function_row(struct firefox_tables *tables, uint32_t id)
{
	const struct function *function = functions__get(tables->query->functions, id);
	const uint64_t known = table__get(&tables->functions.numbers, id, 0);
	struct row row = { 0 };

	if (known)
		return (int64_t)known - 1;
	row.cells[0] = firefox_tables__string(tables, function->name);
	row.cells[1] = named_row(tables, &tables->resources, function->short_module, NO_INDEX);
	row.cells[2] = named_row(tables, &tables->sources, function->file, NULL_CELL);
	return rows__intern(&tables->functions, id, 0, row);
}

static enum firefox_category category_of(const struct query *query,
					 const struct function_frame *frame)
{
	const struct profile *profile = query->profile;
	const struct function *function = functions__get(query->functions, frame->function);
	const uint32_t module = profile->locations.items[frame->location].module;

	if (function__is_marker(function))
		return FIREFOX_OTHER;
	if (function->kernel)
		return FIREFOX_KERNEL;
	if (function->language)
		return FIREFOX_LANGUAGE;
	return profile->modules.items[module].kind == MODULE_JIT ? FIREFOX_GENERATED : FIREFOX_USER;
}

/* `activity` is ACTIVITY_RUNNING for all frames but the marker of a wait. */
static int64_t frame_row(struct firefox_tables *tables, const struct function_frame *frame,
			 unsigned activity)
{
	const bool is_wait = activity != ACTIVITY_RUNNING;
	const int64_t function = function_row(tables, frame->function);
	const int64_t source = tables->functions.all.items[function].cells[2];
	/* The viewer takes a line to be of the function's own file. */
	const bool has_line = frame->line && source != NULL_CELL &&
			      tables->sources.all.items[source].cells[0] ==
				      firefox_tables__string(tables, frame->file);
	const struct row row = { {
		function,
		is_wait ? FIREFOX_WAITING : category_of(tables->query, frame),
		is_wait ? 1 + activity : 0,
		has_line ? (int64_t)frame->line : NULL_CELL,
	} };

	return rows__intern(&tables->frames, function, has_line ? frame->line : 0, row);
}

uint32_t firefox_tables__stack(struct firefox_tables *tables, const struct profile_sample *sample)
{
	const unsigned activity = activity_of(sample);
	uint64_t *number = table__slot(&tables->sample_stacks, sample->stack, activity);
	int64_t stack = NO_INDEX;

	if (*number)
		return *number - 1;
	functions__expand_activity(tables->query->functions, sample->stack, activity,
				   &tables->expanded);
	for (size_t i = tables->expanded.count; i-- > 0;) {
		const int64_t frame = frame_row(tables, &tables->expanded.items[i],
						i ? ACTIVITY_RUNNING : activity);
		const int64_t rows_back =
			stack == NO_INDEX ? 0 : (int64_t)tables->stacks.all.count - stack;

		stack = rows__intern(&tables->stacks, stack, frame,
				     (struct row){ { frame, rows_back } });
	}
	*number = stack + 1;
	return stack;
}

void firefox_add_constant(struct json *json, const char *key, const char *value, size_t length)
{
	json__begin_array(json, key);
	for (size_t i = 0; i < length; i++)
		json__splice(json, value);
	json__end_array(json);
}

/* Those without a constant take the rows' cells in order. */
struct column {
	const char *key, *constant;
};

static void add_table(struct json *json, const char *key, const struct rows *rows,
		      const struct column *columns)
{
	size_t cell = 0;

	json__begin_object(json, key);
	json__count(json, "length", rows->all.count);
	for (const struct column *column = columns; column->key; column++) {
		if (column->constant) {
			firefox_add_constant(json, column->key, column->constant, rows->all.count);
			continue;
		}
		json__begin_array(json, column->key);
		vector_for_each(row, &rows->all) {
			if (row->cells[cell] == NULL_CELL)
				json__null(json, NULL);
			else
				json__integer(json, NULL, row->cells[cell]);
		}
		json__end_array(json);
		cell++;
	}
	json__end_object(json);
}

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { 0 } })

void firefox_tables__add_shared(struct firefox_tables *tables, struct json *json)
{
	const struct rows none = { 0 };

	json__begin_object(json, "shared");
	add_table(json, "stackTable", &tables->stacks,
		  COLUMNS({ "frame", NULL }, { "prefixOffset", NULL }));
	add_table(json, "frameTable", &tables->frames,
		  COLUMNS({ "func", NULL }, { "category", NULL }, { "subcategory", NULL },
			  { "line", NULL }, { "column", "null" }, { "address", "-1" },
			  { "lib", "-1" }, { "inlineDepth", "0" }, { "nativeSymbol", "null" },
			  { "innerWindowID", "null" }, { "originalLocation", "null" }));
	add_table(json, "funcTable", &tables->functions,
		  COLUMNS({ "name", NULL }, { "resource", NULL }, { "source", NULL },
			  { "isJS", "false" }, { "relevantForJS", "false" },
			  { "lineNumber", "null" }, { "columnNumber", "null" },
			  { "originalLocation", "null" }));
	add_table(json, "resourceTable", &tables->resources,
		  COLUMNS({ "name", NULL }, { "host", "null" }, { "type", "1" /* A library. */ }));
	add_table(json, "sources", &tables->sources,
		  COLUMNS({ "filename", NULL }, { "id", "null" }, { "startLine", "1" },
			  { "startColumn", "1" }, { "sourceMapURL", "null" },
			  { "content", "null" }));
	add_table(json, "nativeSymbols", &none,
		  COLUMNS({ "libIndex", "" }, { "address", "" }, { "name", "" },
			  { "functionSize", "" }));
	add_table(json, "sourceLocationTable", &none,
		  COLUMNS({ "source", "" }, { "line", "" }, { "column", "" }));
	json__begin_array(json, "stringArray");
	for (uint32_t id = 0; id <= tables->strings.strings.count; id++)
		json__string(json, NULL, string_pool__get(&tables->strings, id));
	json__end_array(json);
	json__end_object(json);
}

void firefox_add_categories(struct json *json)
{
	/* The viewer needs a grey one, for what has no other. */
	static const struct {
		const char *name, *color;
	} categories[] = {
		[FIREFOX_OTHER] = { "Other", "grey" },
		[FIREFOX_USER] = { "User", "yellow" },
		[FIREFOX_KERNEL] = { "Kernel", "orange" },
		[FIREFOX_GENERATED] = { "JIT", "green" },
		[FIREFOX_WAITING] = { "Waiting", "lightblue" },
		[FIREFOX_LANGUAGE] = { "Source code", "blue" },
	};

	json__begin_array(json, "categories");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		json__begin_object(json, NULL);
		json__string(json, "name", categories[i].name);
		json__string(json, "color", categories[i].color);
		json__begin_array(json, "subcategories");
		json__string(json, NULL, "Other");
		for (unsigned kind = 0; i == FIREFOX_WAITING && kind < WAIT_KIND_COUNT; kind++)
			json__string(json, NULL, activity_key(kind));
		json__end_array(json);
		json__end_object(json);
	}
	json__end_array(json);
}
