#include "export/html_page.h"

#include "export/gzip.h"
#include "export/stream.h"

#define PLACE_OF_PROFILE "<!-- profile -->"

/* rules.mk puts it together from viewer/. */
static const unsigned char viewer[] = {
#include "viewer_page.inc"
	0
};

struct html_column {
	char *name;
	struct buffer numbers;
};

void html_page__init(struct html_page *page)
{
	*page = (struct html_page){ 0 };
	json__begin_object(&page->json, NULL);
}

void html_page__free(struct html_page *page)
{
	vector_for_each(column, &page->columns) {
		free((*column)->name);
		buffer__free(&(*column)->numbers);
		free(*column);
	}
	vector_free(&page->columns);
	json__free(&page->json);
}

struct buffer *html_page__column(struct html_page *page, const char *group, const char *name)
{
	struct html_column *column = NEW(struct html_column);

	column->name = string_format("%s.%s", group, name);
	vector_push(&page->columns, column);
	return &column->numbers;
}

void html_page__add_tree(struct html_page *page, const char *group, const struct call_tree *tree,
			 const struct stack_nodes *stacks, size_t count)
{
	struct buffer *depths = html_page__column(page, group, "depth"),
		      *labels = html_page__column(page, group, "label"),
		      *leaves = html_page__column(page, group, "leaf"),
		      *selves = html_page__column(page, group, "selfAbove");
	AUTO_FREE uint32_t *positions = memory_new(tree->nodes.count, sizeof(*positions));
	uint32_t node = 0, position = 0;

	do {
		positions[node] = position++;
		buffer__add_uleb(depths, tree->nodes.items[node].depth);
		buffer__add_uleb(labels, tree->nodes.items[node].label);
	} while ((node = call_tree__next(tree, node, true)));
	for (size_t i = 0; i < count; i++) {
		buffer__add_uleb(leaves, positions[stacks[i].leaf]);
		buffer__add_uleb(selves, tree->nodes.items[stacks[i].leaf].depth -
						 tree->nodes.items[stacks[i].self].depth);
	}
}

void html_page__add_function(struct html_page *page, const struct flame_label *label,
			     const char *why_no_lines, struct string_pool *strings)
{
	static const char *const kinds[] = { [FLAME_USER] = "user",
					     [FLAME_KERNEL] = "kernel",
					     [FLAME_LANGUAGE] = "language",
					     [FLAME_MARKER] = "marker",
					     [FLAME_PROGRAM] = "program" };
	const char *const texts[] = { kinds[label->kind], label->module,   label->short_module,
				      label->file,	  label->language, why_no_lines };

	json__begin_array(&page->json, NULL);
	json__string(&page->json, NULL, label->name);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		json__count(&page->json, NULL, string_pool__intern(strings, texts[i]));
	json__end_array(&page->json);
}

void html_page__add_strings(struct html_page *page, const char *key,
			    const struct string_pool *strings)
{
	json__begin_array(&page->json, key);
	for (uint32_t id = 0; id <= strings->strings.count; id++)
		json__string(&page->json, NULL, string_pool__get(strings, id));
	json__end_array(&page->json);
}

void html_page__add_unit(struct html_page *page, const char *title, enum unit unit)
{
	json__string(&page->json, "title", title);
	json__string(&page->json, "unit", unit == UNIT_SAMPLES ? "samples" : unit_key(unit));
}

static void add_base64(struct buffer *out, const struct buffer *plain)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < plain->size; at += 3) {
		const size_t count = MIN(plain->size - at, 3);
		uint8_t *text = buffer__room(out, 4);
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= plain->bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			text[i] = i <= count ? digits[bits >> (18 - 6 * i) & 0x3f] : '=';
		out->size += 4;
	}
}

static void move_columns(struct html_page *page, struct buffer *out)
{
	json__begin_array(&page->json, "columns");
	vector_for_each(column, &page->columns) {
		struct buffer *numbers = &(*column)->numbers;

		json__begin_array(&page->json, NULL);
		json__string(&page->json, NULL, (*column)->name);
		json__count(&page->json, NULL, numbers->size);
		json__end_array(&page->json);
		buffer__add(out, numbers->bytes, numbers->size);
		buffer__free(numbers);
	}
	json__end_array(&page->json);
}

void html_page__write(struct html_page *page, FILE *out)
{
	AUTO(buffer__free) struct buffer columns = { 0 }, packed = { 0 }, text = { 0 };
	const char *before = (const char *)viewer, *after = strstr(before, PLACE_OF_PROFILE);

	move_columns(page, &columns);
	json__end_object(&page->json);
	gzip_add(&packed, &columns);
	buffer__add(&text, before, after - before);
	buffer__add_string(&text, "<script id=\"tables\" type=\"application/json\">");
	buffer__add(&text, page->json.text.bytes, page->json.text.size);
	buffer__add_string(&text, "</script>\n<script id=\"columns\" type=\"text/plain\">");
	add_base64(&text, &packed);
	buffer__add_string(&text, "</script>");
	buffer__add_string(&text, after + strlen(PLACE_OF_PROFILE));
	stream_write(out, &text);
}
