/* What a client or an operator can say to the HTTP server. An input is a decoded query string. */
#include <assert.h>

#include "daemon/address.h"
#include "daemon/request.h"
#include "fuzz.h"
#include "query/period.h"

static void check_address(const char *text)
{
	union address address, again;

	host_is_loopback(text);
	if (!address__parse(text, &address))
		return;
	AUTO_FREE char *formatted = address__format(&address);
	const bool parsed = address__parse(formatted, &again);

	assert(parsed && address__is_loopback(&again) == address__is_loopback(&address));
}

static void add_parameter(struct request *request, const uint8_t *data, size_t size)
{
	AUTO_FREE char *key = memcpy(memory_new(size + 1, 1), data, size);
	char *value = memchr(key, '=', size);
	const size_t key_size = value ? (size_t)(value - key) : size;
	struct profile_period period = { 0 };

	if (value) {
		*value++ = 0;
		check_address(value);
		period_parse(value, NULL, UINT64_C(1) << 60, &period);
	}
	request__add(request, key, key_size, value, value ? size - key_size - 1 : 0);
}

static bool is_harmless(const char *option)
{
	static const char *const allowed[] = {
		"--pid",    "--tid",	"--comm",  "--exe",	   "--container", "--focus",
		"--ignore", "--since",	"--until", "--on-cpu",	   "--off-cpu",	  "--wall",
		"--event",  "--module", "--fold",  "--all-frames",
	};
	AUTO_FREE char *name = string_copy_n(option, strcspn(option, "="));

	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++)
		if (strcmp(name, allowed[i]) == 0)
			return true;
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(request__free) struct request request = { 0 };

	for (size_t start = 0, end = 0; end <= size; end++) {
		if (end < size && data[end] != '&')
			continue;
		add_parameter(&request, data + start, end - start);
		start = end + 1;
	}
	assert(request.options.count <= MAX_PARAMETERS && request.seconds <= MAX_REQUEST_SECONDS);
	vector_for_each(option, &request.options)
		assert(is_harmless(*option));
	return 0;
}
