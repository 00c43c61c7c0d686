#include "export/svg_drawing.h"

#include "base/text.h"
#include "export/stream.h"

enum {
	IMAGE_WIDTH = 1200,
	MARGIN = 10,
	GRAPH_WIDTH = IMAGE_WIDTH - 2 * MARGIN,
	HEADING_HEIGHT = 76, /* With room for the script's controls. */
	BOX_HEIGHT = 16,
	TEXT_INSET = 3,
	TEXT_BASELINE = 11,
	SHORTEST_LABEL = 3,
	TITLE_COLUMNS = 125,
	SUBTITLE_COLUMNS = 175,
	TOOLTIP_COLUMNS = 1000,
	FIRST_WIDE_CHARACTER = 0x1100,
	GAP_COLOUR = 0xf0f1f4,
	MOST_ROWS = 1000,
	MOST_BYTES = 3 * MIB, /* Of boxes. Gaps come on top. */
	MARKUP_BYTES = 140,   /* Of one box. */
};

/* Of the 11-pixel monospace font. */
#define COLUMN_WIDTH 6.7

/* As a share of the whole width. Anything narrower could not be seen. */
#define NARROWEST_BOX 0.0002

/* rules.mk puts it together from svg_script.js. */
static const unsigned char script[] = {
#include "svg_script.inc"
	0
};

struct candidate {
	uint32_t node, depth;
	double width;
};

/* A parent comes before its children, so the first few always form a tree. */
static int widest_first(const void *left_candidate, const void *right_candidate)
{
	const struct candidate *left = left_candidate, *right = right_candidate;

	return COMPARE(right->width, left->width) ?: COMPARE(left->depth, right->depth)
		?: COMPARE(left->node, right->node);
}

/* A flag for each node. The caller frees the result. */
static bool *choose_nodes(const struct call_tree *tree, svg_measurer *width_of, svg_painter *paint,
			  const void *closure)
{
	bool *chosen = memory_new(tree->nodes.count, sizeof(*chosen));
	const double least = width_of(0, closure) * NARROWEST_BOX;
	VECTOR(struct candidate) candidates = { 0 };
	size_t bytes = 0;

	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		const struct candidate candidate = { id, tree->nodes.items[id].depth,
						     width_of(id, closure) };

		if (candidate.width >= least && candidate.depth < MOST_ROWS)
			vector_push(&candidates, candidate);
	}
	vector_sort(&candidates, widest_first);
	for (size_t i = 0; i < candidates.count && bytes < MOST_BYTES; i++) {
		const struct svg_box box = paint(candidates.items[i].node, closure);

		bytes += MARKUP_BYTES + strnlen(box.name, TOOLTIP_COLUMNS) +
			 strnlen(box.details, TOOLTIP_COLUMNS);
		free(box.details);
		chosen[candidates.items[i].node] = true;
	}
	vector_free(&candidates);
	return chosen;
}

static void end_gap(struct svg_drawing *drawing, struct svg_box *gap)
{
	if (gap->width >= NARROWEST_BOX) {
		gap->details = string_copy(
			"Too narrow, too deep or too many for a picture. An HTML export has them all.");
		vector_push(&drawing->boxes, *gap);
	}
	*gap = (struct svg_box){ .colour = GAP_COLOUR };
}

void svg_drawing__add_tree(struct svg_drawing *drawing, const struct call_tree *tree,
			   svg_measurer *width_of, svg_painter *paint, const void *closure)
{
	const double whole = width_of(0, closure);

	if (whole <= 0)
		return;
	AUTO_FREE double *next_left = memory_new(tree->nodes.count, sizeof(double));
	AUTO_FREE bool *chosen = choose_nodes(tree, width_of, paint, closure);
	struct svg_box gap = { .colour = GAP_COLOUR };
	uint32_t id = 0;

	do {
		const struct call_node *node = &tree->nodes.items[id];
		const double left = next_left[node->parent], width = width_of(id, closure) / whole;

		next_left[node->parent] += width;
		next_left[id] = left;
		if (chosen[id]) {
			struct svg_box box = paint(id, closure);

			box.depth = node->depth;
			box.left = left;
			box.width = width;
			vector_push(&drawing->boxes, box);
			continue;
		}
		gap.depth = node->depth;
		gap.left = gap.left_out++ ? gap.left : left;
		gap.width += width;
		if (!node->next_sibling || chosen[node->next_sibling])
			end_gap(drawing, &gap);
	} while ((id = call_tree__next(tree, id, chosen[id])));
}

void svg_drawing__free(struct svg_drawing *drawing)
{
	vector_for_each(box, &drawing->boxes)
		free(box->details);
	vector_free(&drawing->boxes);
	free(drawing->title);
	free(drawing->subtitle);
}

uint32_t svg_blend(uint32_t from, uint32_t to, double share)
{
	uint32_t colour = 0;

	for (int shift = 0; shift < 24; shift += 8) {
		const int first = from >> shift & 0xff, last = to >> shift & 0xff;

		colour |= (uint32_t)(first + share * (last - first)) << shift;
	}
	return colour;
}

/* Appends as much of `text` as fills `columns`. */
static void add_text(struct buffer *out, const char *text, size_t columns)
{
	AUTO(buffer__free) struct buffer printable = { 0 };

	text_add_printable(&printable, text);
	text = buffer__string(&printable);
	for (size_t used = 0; *text;) {
		const uint32_t character = text_next_character(&text);

		used += character < FIRST_WIDE_CHARACTER ? 1 : 2;
		if (used >= columns && *text) {
			buffer__add_string(out, "…");
			return;
		}
		if (character == '<' || character == '>' || character == '&')
			buffer__format(out, "&#%u;", character);
		else /* XML has no way to hold these two. */
			text_add_character(out, character == 0xfffe || character == 0xffff
							? REPLACEMENT_CHARACTER
							: character);
	}
}

static void add_heading(struct buffer *out, const struct svg_drawing *drawing, unsigned height)
{
	buffer__format(out,
		       "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		       "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		       "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\" "
		       "data-sizes=\"%d %d %d %d %.1f %d\">\n"
		       "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		       "<text x=\"%d\" y=\"24\" font-size=\"15\" font-weight=\"bold\">",
		       IMAGE_WIDTH, height, IMAGE_WIDTH, height, MARGIN, GRAPH_WIDTH, TEXT_INSET,
		       TEXT_BASELINE, COLUMN_WIDTH, SHORTEST_LABEL, MARGIN);
	add_text(out, drawing->title, TITLE_COLUMNS);
	buffer__format(out, "</text>\n<text x=\"%d\" y=\"42\" fill=\"#555\">", MARGIN);
	add_text(out, drawing->subtitle, SUBTITLE_COLUMNS);
	buffer__add_string(out, "</text>\n");
}

static void add_box(struct buffer *out, const struct svg_box *box, unsigned y)
{
	const double x = MARGIN + box->left * GRAPH_WIDTH, width = box->width * GRAPH_WIDTH;
	const double columns = (width - 2 * TEXT_INSET) / COLUMN_WIDTH;
	AUTO_FREE char *gap = string_format("[%u not drawn]", box->left_out);
	const char *name = box->left_out ? gap : box->name;

	buffer__format(out, "<g data-place=\"%.7f %.7f\"%s><title>", box->left, box->width,
		       box->left_out ? " data-gap=\"\"" : "");
	add_text(out, name, TOOLTIP_COLUMNS);
	buffer__add_string(out, "\n");
	add_text(out, box->details, TOOLTIP_COLUMNS);
	buffer__format(
		out,
		"</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>",
		x, y, width > 2 ? width - 0.5 : width, BOX_HEIGHT - 1, box->colour);
	if (columns >= SHORTEST_LABEL) {
		buffer__format(out, "<text x=\"%.2f\" y=\"%u\">", x + TEXT_INSET,
			       y + TEXT_BASELINE);
		add_text(out, name, (size_t)columns);
		buffer__add_string(out, "</text>");
	}
	buffer__add_string(out, "</g>\n");
}

void svg_drawing__write(const struct svg_drawing *drawing, FILE *out)
{
	AUTO(buffer__free) struct buffer text = { 0 };
	uint32_t deepest = 0;

	vector_for_each(box, &drawing->boxes)
		deepest = MAX(deepest, box->depth);
	add_heading(&text, drawing, HEADING_HEIGHT + (deepest + 1) * BOX_HEIGHT + MARGIN);
	vector_for_each(box, &drawing->boxes) {
		add_box(&text, box, HEADING_HEIGHT + box->depth * BOX_HEIGHT);
		stream_drain(out, &text);
	}
	buffer__format(&text, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
	stream_write(out, &text);
}
