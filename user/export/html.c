/* The viewer's page, which rules.mk puts together from viewer/, with a profile written into it. */
#include "export/export.h"
#include "export/gzip.h"
#include "export/html_data.h"
#include "export/stream.h"

#define PLACE_OF_PROFILE "<!-- profile -->"

static const unsigned char page[] = {
#include "viewer_page.inc"
	0
};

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

int export_html(struct query *query, FILE *out)
{
	AUTO(html_data__free) struct html_data data;
	const int error = html_data__build(&data, query);

	if (error)
		return error;
	AUTO(buffer__free) struct buffer text = { 0 };
	AUTO(buffer__free) struct buffer packed = { 0 };
	const char *before = (const char *)page, *after = strstr(before, PLACE_OF_PROFILE);

	gzip_add(&packed, &data.columns);
	buffer__add(&text, before, after - before);
	buffer__add_string(&text, "<script id=\"tables\" type=\"application/json\">");
	html_data__add_tables(&data, query, &text);
	buffer__add_string(&text, "</script>\n<script id=\"columns\" type=\"text/plain\">");
	add_base64(&text, &packed);
	buffer__add_string(&text, "</script>");
	buffer__add_string(&text, after + strlen(PLACE_OF_PROFILE));
	stream_write(out, &text);
	return 0;
}
