/* `report --lines`. */
#include <inttypes.h>

#include "naming/source_text.h"
#include "query/lines.h"
#include "view/json_parts.h"
#include "view/report_parts.h"

enum {
	USUAL_ROWS = 40,
	CONTEXT_LINES = 2, /* A gap of no more is filled in. */
	TAB_WIDTH = 4,
};

static void print_line(const struct report *report, const struct source_text *source,
		       const struct source_line *line, struct page *page)
{
	const uint64_t whole = report->stacks.total.value;
	AUTO(buffer__free) struct buffer text = { 0 };

	for (const char *at = source_text__line(source, line->line) ?: ""; *at; at++)
		buffer__format(&text, "%*c", *at == '\t' ? TAB_WIDTH : 1, *at == '\t' ? ' ' : *at);
	page__add(page, STYLE_PLAIN, "%5s  %5s  ",
		  line->self.value ? units_share(line->self.value, whole).text : "",
		  line->total.value ? units_share(line->total.value, whole).text : "");
	add_amount(report, line->total, page);
	if (line->line)
		page__add(page, STYLE_FAINT, "  %5" PRIu32, line->line);
	page__line(page, line->total.value ? STYLE_PLAIN : STYLE_FAINT, "%s%s",
		   text.size ? "  " : "", buffer__string(&text));
}

static void print_file_heading(const char *file, const struct source_text *source,
			       struct page *page)
{
	page__add_fitted(page, STYLE_CHART, file, page->limit);
	if (!source->path)
		page__add(page, STYLE_FAINT, " (source not found)");
	else if (source->may_differ)
		page__add(page, STYLE_NOTICE, " (changed since it was built or profiled)");
	page__end_line(page);
}

static void build_lines(const struct report *report, size_t rows, struct source_lines *lines)
{
	source_lines__build(lines, report->query, &report->stacks, report->function);
	source_lines__keep_hottest(lines, rows);
}

int lines_print(const struct report *report, struct page *page)
{
	AUTO(source_lines__free) struct source_lines lines = { 0 };
	struct source_texts *sources = source_texts__new(report->query->profile, NULL);

	build_lines(report, report->options->rows ?: USUAL_ROWS, &lines);
	page__add(page, STYLE_HEADING, " self  total  ");
	add_amount_titles(report, page);
	page__line(page, STYLE_HEADING, "   line  %s", report->function);
	vector_for_each(line, &lines.lines) {
		const struct source_text *source =
			source_texts__find(sources, line->module, line->file);

		if (!*line->file || (!line->line && lines.lines.count == 1)) {
			page__prose(page, STYLE_NOTICE, "No line information: %s",
				    missing_lines_remedy(
					    &report->query->profile->modules.items[line->module]));
		} else if (line == lines.lines.items || line[-1].file != line->file) {
			print_file_heading(line->file, source, page);
		} else if (!line->follows_dropped && source_text__line(source, line->line) &&
			   line->line - line[-1].line <= CONTEXT_LINES + 1) {
			for (uint32_t between = line[-1].line + 1; between < line->line; between++)
				print_line(report, source, &(struct source_line){ .line = between },
					   page);
		}
		print_line(report, source, line, page);
	}
	if (lines.dropped_count)
		page__line(page, STYLE_FAINT, "%s more; -n 0 shows all",
			   units_count(lines.dropped_count).text);
	source_texts__free(sources);
	return 0;
}

int lines_add_json(const struct report *report, struct json *json)
{
	AUTO(source_lines__free) struct source_lines lines = { 0 };
	struct source_texts *sources = source_texts__new(report->query->profile, NULL);

	build_lines(report, report->options->rows ?: ALL_ROWS, &lines);
	json__string(json, "function", report->function);
	json__begin_array(json, "lines");
	vector_for_each(line, &lines.lines) {
		const struct source_text *source =
			source_texts__find(sources, line->module, line->file);

		json__begin_object(json, NULL);
		json__known_string(json, "file", line->file);
		json__known_count(json, "line", line->line);
		json__string(json, "source", source_text__line(source, line->line));
		json__self_and_total(json, report->query->measure.unit, line->self, line->total);
		json__end_object(json);
	}
	json__end_array(json);
	source_texts__free(sources);
	return 0;
}
