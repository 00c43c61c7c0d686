/* What pushing reads: its files of secrets, labels, and the servers' answers. */
#include <assert.h>

#include "fuzz.h"
#include "push/protocol.h"
#include "push/secrets.h"

static void parse_secrets(bool (*parse)(struct secrets *, struct buffer *, struct buffer *),
			  const uint8_t *data, size_t size)
{
	AUTO(secrets__free) struct secrets secrets = { 0 };
	AUTO(buffer__free) struct buffer text = { 0 };
	AUTO(buffer__free) struct buffer problem = { 0 };

	buffer__add(&text, data, size);
	const bool parsed = parse(&secrets, &text, &problem);

	assert(parsed == !problem.size);
	vector_for_each(header, &secrets.headers)
		assert(!strpbrk(*header, "\r\n"));
}

static void judge(const struct protocol *protocol, long status, const uint8_t *data, size_t size)
{
	AUTO(http_response__free) struct http_response response = { .status = status };
	AUTO(buffer__free) struct buffer message = { 0 };

	buffer__add(&response.body, data, size);
	const enum verdict verdict = protocol->judge(&response, &message);

	/* Whatever the words, a failure is no success, and a success is not sent again. */
	assert(status == HTTP_UNAVAILABLE
		       ? verdict != VERDICT_ACCEPTED
		       : verdict == VERDICT_ACCEPTED || verdict == VERDICT_REJECTED);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *label = string_copy_n((const char *)data, size);
	AUTO(push_options__free) struct push_options options = { 0 };

	push_options__add_label(&options, label);
	parse_secrets(secrets__parse_credentials, data, size);
	parse_secrets(secrets__parse_headers, data, size);
	judge(&otlp_protocol, 200, data, size);
	judge(&otlp_protocol, HTTP_UNAVAILABLE, data, size);
	judge(&pyroscope_protocol, HTTP_UNAVAILABLE, data, size);
	return 0;
}
