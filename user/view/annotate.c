#include "view/annotate.h"

#include <inttypes.h>

#include "query/words.h"
#include "view/advice.h"

enum {
	AMOUNTS_WIDTH = 25,
	TAB_WIDTH = 4,
	DEEPEST_INDENT = 8,
	CONTEXT = 4,	       /* Rows shown on either side of those that have samples. */
	LONGEST_GAP = 12,      /* Of lines without code, to be filled in. */
	MOST_UNABRIDGED = 100, /* Rows. */
	HOTTEST_SHOWN = 3,
	NOTABLE_PART = 20, /* One in this many of the function's samples. */
	FEW_SAMPLES = 100,
	FEWEST_TO_EXPLAIN = 5, /* Samples on one instruction. */
	MOST_NOTE_LINES = 10,
};

struct printer {
	const struct annotation *annotation;
	struct annotate_options options;
	struct page *page;
	bool has_left_out;
};

static const struct annotated_line *line_of(const struct printer *printer, uint32_t number)
{
	return &printer->annotation->lines.items[number];
}

static bool is_notable(const struct printer *printer, uint64_t value)
{
	return value && value >= printer->annotation->total.value / NOTABLE_PART;
}

static enum style style_of(const struct printer *printer, struct amount total)
{
	if (is_notable(printer, total.value))
		return STYLE_BAD;
	return total.samples ? STYLE_PLAIN : STYLE_FAINT;
}

static void add_amounts(const struct printer *printer, struct amount self, struct amount total)
{
	const struct annotation *annotation = printer->annotation;
	const uint64_t whole = annotation->total.value;

	if (total.samples)
		page__add(printer->page, style_of(printer, total), "%5s  %5s  %9s",
			  self.samples ? units_share(self.value, whole).text : "",
			  units_share(total.value, whole).text,
			  unit_cell(annotation->query->measure.unit, total.value).text);
	page__pad(printer->page, MAX(AMOUNTS_WIDTH, printer->page->column + 1));
}

static void print_titles(const struct printer *printer, const char *last)
{
	page__line(printer->page, STYLE_HEADING, " self  total  %9s  %s",
		   measure__column_title(&printer->annotation->query->measure), last);
}

static void add_indent(struct page *page, uint32_t depth)
{
	for (uint32_t i = 0; i < MIN(depth, DEEPEST_INDENT); i++)
		page__add(page, STYLE_FAINT, "%s ", page->unicode ? "│" : "|");
}

/* Only in the function's own listing does the text keep its indentation. */
static void add_source(const struct printer *printer, const struct annotated_line *line,
		       enum style style, bool keeps_indent)
{
	const struct source_text *source = annotation__source(printer->annotation, line);
	const char *at = source_text__line(source, line->line) ?: "";
	AUTO(buffer__free) struct buffer text = { 0 };

	for (at += keeps_indent ? 0 : strspn(at, " \t"); *at; at++)
		buffer__format(&text, "%*c", *at == '\t' ? TAB_WIDTH : 1, *at == '\t' ? ' ' : *at);
	if (text.size && source->may_differ)
		page__add(printer->page, STYLE_NOTICE, "?");
	if (text.size)
		page__add(printer->page, style, "%s%s", source->may_differ ? " " : "  ",
			  buffer__string(&text));
}

static void add_position(struct buffer *text, const struct annotated_line *line)
{
	if (*line->file)
		buffer__format(text, "%s:%" PRIu32, path_base(line->file), line->line);
	else
		buffer__add_string(text, "(no line)");
}

/* "main.c:12", or for inlined code "main.c:12 > vector.h:80". The caller frees it. */
static char *position_text(const struct printer *printer, const struct annotated_line *line)
{
	const struct annotated_line *call = line;
	struct buffer text = { 0 };

	while (call->caller)
		call = line_of(printer, call->caller);
	add_position(&text, call);
	if (call != line) {
		buffer__add_string(&text, " > ");
		add_position(&text, line);
	}
	return buffer__string(&text);
}

static void print_position(const struct printer *printer, const struct annotated_line *line)
{
	AUTO(buffer__free) struct buffer position = { 0 };
	struct page *page = printer->page;

	add_position(&position, line);
	page__add(page, STYLE_CHART, "%s%s", buffer__string(&position), line->caller ? " in " : "");
	if (line->caller)
		page__add_fitted(page, STYLE_CHART, line->function, page->limit / 4);
	add_source(printer, line, STYLE_PLAIN, false);
	page__end_line(page);
}

static void print_gap(struct printer *printer)
{
	page__pad(printer->page, AMOUNTS_WIDTH + 4);
	page__line(printer->page, STYLE_FAINT, "%s", page__ellipsis(printer->page));
}

/* Turns the marks of the rows that have samples into those of the rows to show. */
static void choose_rows(struct printer *printer, bool *marks, size_t count)
{
	AUTO_FREE bool *sampled = memory_new(count + 1, sizeof(*sampled));

	memcpy(sampled, marks, count * sizeof(*marks));
	for (size_t i = 0; i < count; i++) {
		marks[i] = printer->options.shows_all || count <= MOST_UNABRIDGED;
		for (size_t near = i - MIN(i, CONTEXT); near <= i + CONTEXT && near < count; near++)
			marks[i] |= sampled[near];
		printer->has_left_out |= !marks[i];
	}
}

typedef VECTOR(struct annotated_line) row_list;

static void add_plain_rows(row_list *rows, const struct annotated_line *like, uint32_t from,
			   uint32_t end)
{
	for (uint32_t line = from; line < end; line++)
		vector_push(rows, (struct annotated_line){ like->function, like->file, line,
							   .module = like->module });
}

/* How many lines next to this one, in the direction of `step`, come before a blank one. */
static uint32_t context_of(const struct printer *printer, const struct annotated_line *line,
			   int step)
{
	const struct source_text *source = annotation__source(printer->annotation, line);
	uint32_t count = 0;

	for (const char *text;
	     line->line && count < CONTEXT &&
	     (text = source_text__line(source, line->line + step * (count + 1))) &&
	     text[strspn(text, " \t")];)
		count++;
	return count;
}

/* What stands between two of the function's own lines, of which either may be NULL. */
static void add_rows_between(const struct printer *printer, row_list *rows,
			     const struct annotated_line *last, const struct annotated_line *next)
{
	if (last && next && last->file == next->file && last->line &&
	    next->line - last->line <= LONGEST_GAP) {
		if (source_text__line(annotation__source(printer->annotation, next), next->line))
			add_plain_rows(rows, next, last->line + 1, next->line);
		return;
	}
	if (last)
		add_plain_rows(rows, last, last->line + 1,
			       last->line + 1 + context_of(printer, last, 1));
	if (next)
		add_plain_rows(rows, next, next->line - context_of(printer, next, -1), next->line);
}

static void print_line_row(struct printer *printer, const struct annotated_line *row,
			   const struct annotated_line *above)
{
	struct page *page = printer->page;

	if (!above || above->file != row->file || above->function != row->function ||
	    above->caller != row->caller) {
		page__pad(page, AMOUNTS_WIDTH);
		add_indent(page, row->depth);
		if (row->caller)
			page__line(page, STYLE_CHART, "%s, inlined from %s", row->function,
				   or_unknown(path_base(row->file)));
		else
			page__line(page, STYLE_CHART, "%s", *row->file ? row->file : "(no lines)");
	} else if (!row->caller && row->line > above->line + 1 &&
		   annotation__source(printer->annotation, row)->path) {
		print_gap(printer);
	}
	add_amounts(printer, row->self, row->total);
	add_indent(page, row->depth);
	if (row->line)
		page__add(page, STYLE_FAINT, "%5" PRIu32, row->line);
	add_source(printer, row, row->total.samples ? STYLE_PLAIN : STYLE_FAINT, !row->caller);
	page__end_line(page);
}

static void print_lines(struct printer *printer)
{
	const struct annotated_line *above[MOST_INLINED_FRAMES] = { 0 }, *last = NULL;
	row_list rows = { 0 };

	vector_for_each(number, &printer->annotation->order) {
		const struct annotated_line *line = line_of(printer, *number);

		if (!line->total.samples && !annotation__source(printer->annotation, line)->path)
			continue;
		if (!line->caller) {
			add_rows_between(printer, &rows, last, line);
			last = line;
		}
		vector_push(&rows, *line);
	}
	add_rows_between(printer, &rows, last, NULL);
	AUTO_FREE bool *marks = memory_new(rows.count + 1, sizeof(*marks));

	for (size_t i = 0; i < rows.count; i++)
		marks[i] = rows.items[i].total.samples;
	choose_rows(printer, marks, rows.count);
	print_titles(printer, " line");
	vector_for_each(row, &rows) {
		if (!marks[row - rows.items])
			continue;
		print_line_row(printer, row, above[row->depth]);
		above[row->depth] = row;
	}
	vector_free(&rows);
}

/* The calls that lead to a line, as far as they are not those of the line above. */
static void print_source_of(const struct printer *printer, uint32_t number, uint32_t above)
{
	uint32_t chain[MOST_INLINED_FRAMES];
	size_t count = 0;

	for (uint32_t at = number; at && number != above; at = line_of(printer, at)->caller) {
		uint32_t other = above;

		while (other && line_of(printer, other)->depth > line_of(printer, at)->depth)
			other = line_of(printer, other)->caller;
		if (other == at && count)
			break;
		chain[count++] = at;
	}
	while (count) {
		const struct annotated_line *line = line_of(printer, chain[--count]);

		if (!*line->file && !line->caller && !*line_of(printer, above)->file)
			continue;
		page__pad(printer->page, AMOUNTS_WIDTH);
		add_indent(printer->page, line->depth);
		print_position(printer, line);
	}
}

static void print_instruction(const struct printer *printer,
			      const struct annotated_instruction *instruction)
{
	struct page *page = printer->page;

	add_amounts(printer, instruction->self, instruction->total);
	page__add(page, STYLE_FAINT, "%c %6" PRIx64, instruction->is_jumped_to ? '>' : ' ',
		  instruction->address);
	if (instruction->text)
		page__add(page, style_of(printer, instruction->total), "  %s", instruction->text);
	if (instruction->destination)
		page__add(page, STYLE_GOOD, " <%s>", instruction->destination);
	page__end_line(page);
}

static void print_instructions(struct printer *printer)
{
	const struct annotation *annotation = printer->annotation;
	const struct annotated_instruction *all = annotation->instructions.items, *above = NULL;
	const size_t count = annotation->instructions.count;
	AUTO_FREE bool *marks = memory_new(count, sizeof(*marks));

	for (size_t i = 0; i < count; i++)
		marks[i] = all[i].total.samples;
	choose_rows(printer, marks, count);
	print_titles(printer, " address");
	for (size_t i = 0; i < count; i++) {
		if (!marks[i])
			continue;
		if (!above || above->module != all[i].module) {
			page__pad(printer->page, AMOUNTS_WIDTH);
			page__line(printer->page, STYLE_HEADING, "%s",
				   annotation->query->profile->modules.items[all[i].module].path);
		} else if (all[i].text && (!all[i].follows || above != &all[i - 1])) {
			print_gap(printer);
		}
		print_source_of(printer, all[i].line, above ? above->line : 0);
		print_instruction(printer, &all[i]);
		above = &all[i];
	}
}

static int compare_heat(const void *left, const void *right)
{
	const struct annotated_line *a = left, *b = right;

	return COMPARE(b->heat, a->heat) ?: COMPARE(a->line, b->line);
}

static void print_hottest_lines(const struct printer *printer)
{
	row_list lines = { 0 };

	vector_for_each(line, &printer->annotation->lines)
		if (*line->file && is_notable(printer, line->heat))
			vector_push(&lines, *line);
	vector_sort(&lines, compare_heat);
	if (lines.count)
		print_titles(printer, "hottest lines");
	for (size_t i = 0; i < MIN(lines.count, HOTTEST_SHOWN); i++) {
		AUTO_FREE char *position = position_text(printer, &lines.items[i]);

		add_amounts(printer, lines.items[i].self, lines.items[i].total);
		page__add(printer->page, STYLE_CHART, "%s", position);
		add_source(printer, &lines.items[i], STYLE_PLAIN, false);
		page__end_line(printer->page);
	}
	vector_free(&lines);
}

static const struct annotated_instruction *hottest_instruction(const struct annotation *annotation)
{
	const struct annotated_instruction *hottest = NULL;

	vector_for_each(each, &annotation->instructions)
		if (!hottest || each->heat > hottest->heat)
			hottest = each;
	return hottest;
}

/* The shares stay where the samples fell, as perf's do: which instruction held them up is likely,
 * but not known. */
static void explain_skid(const struct printer *printer, const struct annotated_instruction *hottest)
{
	if (!hottest || !annotation__has_skid(printer->annotation) ||
	    !is_notable(printer, hottest->self.value) || hottest->self.samples < FEWEST_TO_EXPLAIN)
		return;
	AUTO(buffer__free) struct buffer text = { 0 };

	buffer__add_string(
		&text,
		"Skid: a sample lands just after the instruction that was slow, which may be on another line.");
	if (hottest->is_run_into) {
		const struct annotated_line *line = line_of(printer, hottest[-1].line);
		AUTO_FREE char *position = position_text(printer, line);

		buffer__format(
			&text, " The %s on `%s` comes after `%s`",
			units_share(hottest->self.value, printer->annotation->total.value).text,
			hottest->text, hottest[-1].text);
		buffer__format(&text, "%s%s%s.", *line->file ? " at " : "",
			       *line->file ? position : "",
			       hottest->is_jumped_to ? ", or after a jump there" : "");
	}
	page__prose(printer->page, STYLE_FAINT, "%s", buffer__string(&text));
}

static void print_summary(const struct printer *printer)
{
	const struct annotation *annotation = printer->annotation;
	const struct measure *measure = &annotation->query->measure;
	const struct annotated_instruction *hottest = hottest_instruction(annotation);
	AUTO_FREE char *total = measure__describe(measure, annotation->total.value);
	AUTO_FREE char *others = measure__mention_others(measure, annotation->query->profile);
	struct page *page = printer->page;

	page__line(page, STYLE_HEADING, "%s", annotation->function);
	page__prose(
		page, STYLE_PLAIN,
		"%s with its callees, %s of the %s; %s in its own code. Shares below are of its %s sample%s%s.",
		total, units_share(annotation->total.value, annotation->whole.value).text,
		filter__is_empty(annotation->query->filter) ? "profile" : "filtered profile",
		unit_text(measure->unit, annotation->self.value).text,
		units_count(annotation->total.samples).text, plural_s(annotation->total.samples),
		measure->is_cpu && annotation->total.samples < FEW_SAMPLES ? ", and so are rough"
									   : "");
	if (others)
		page__prose(page, STYLE_FAINT, "%s", others);
	advice__print(&annotation->notes, page, MOST_NOTE_LINES);
	page__end_line(page);
	const size_t lines_before = page->line_count;

	print_hottest_lines(printer);
	if (printer->options.shows_instructions && hottest) {
		print_titles(printer, "hottest instruction");
		print_instruction(printer, hottest);
	}
	explain_skid(printer, hottest);
	if (page->line_count > lines_before)
		page__end_line(page);
}

void annotate_print(const struct annotation *annotation, struct annotate_options options,
		    struct page *page)
{
	struct printer printer = { annotation, options, .page = page };
	const bool has_instructions = annotation->instructions.count;

	print_summary(&printer);
	if (options.shows_instructions && has_instructions)
		print_instructions(&printer);
	else
		print_lines(&printer);
	if (printer.has_left_out)
		page__line(page, STYLE_FAINT, "--whole shows the parts without samples too.");
	if (has_instructions && !options.shows_instructions)
		page__line(page, STYLE_FAINT, "--asm shows the instructions.");
}
