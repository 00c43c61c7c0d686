#include "push/secrets.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#include "base/file.h"

#define LARGEST_FILE (64 * KIB)

void secrets__free(struct secrets *secrets)
{
	vector_for_each(header, &secrets->headers)
		free(*header);
	vector_free(&secrets->headers);
	free(TAKE(secrets->user_and_password));
}

static char *trimmed(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t\r\n");
}

static bool has_controls(const char *text)
{
	for (; *text; text++) {
		if (iscntrl((unsigned char)*text) && *text != '\t')
			return true;
	}
	return false;
}

static bool is_text(struct buffer *text, struct buffer *problem)
{
	if (strlen(buffer__string(text)) == text->size)
		return true;
	buffer__add_string(problem, "it is not text. Save it as UTF-8");
	return false;
}

bool secrets__parse_credentials(struct secrets *secrets, struct buffer *text,
				struct buffer *problem)
{
	if (!is_text(text, problem))
		return false;
	const char *line = trimmed(buffer__string(text));

	if (!*line || has_controls(line)) {
		buffer__add_string(problem,
				   "it is not one line. Put USER:PASSWORD or a token in it");
		return false;
	}
	if (strchr(line, ':'))
		secrets->user_and_password = string_copy(line);
	else
		vector_push(&secrets->headers, string_format("Authorization: Bearer %s", line));
	return true;
}

/* NULL if there is nothing wrong. */
static const char *fault_of_header(const char *line)
{
	static const char *const reserved[] = { "Content-Type:", "Content-Length:",
						"Content-Encoding:", "Transfer-Encoding:" };
	size_t length = 0;

	while (isalnum((unsigned char)line[length]) ||
	       (line[length] && strchr("!#$%&'*+-.^_`|~", line[length])))
		length++;
	if (!length || line[length] != ':' || !line[length + 1] || has_controls(line))
		return "is not a header. Write it as 'Name: value'";
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++) {
		if (strncasecmp(line, reserved[i], strlen(reserved[i])) == 0)
			return "describes the body, which bpfthr does itself. Remove it";
	}
	return NULL;
}

bool secrets__parse_headers(struct secrets *secrets, struct buffer *text, struct buffer *problem)
{
	if (!is_text(text, problem))
		return false;
	char *rest = buffer__string(text);

	for (unsigned number = 1; rest; number++) {
		const char *line = trimmed(strsep(&rest, "\n"));

		if (!*line || *line == '#')
			continue;
		const char *fault = fault_of_header(line);

		if (fault) {
			buffer__format(problem, "line %u %s", number, fault);
			return false;
		}
		vector_push(&secrets->headers, string_copy(line));
	}
	return true;
}

static bool read_file(struct secrets *secrets, const char *path,
		      bool (*parse)(struct secrets *, struct buffer *, struct buffer *),
		      struct buffer *problem)
{
	AUTO(buffer__free) struct buffer text = { 0 };
	AUTO(buffer__free) struct buffer fault = { 0 };

	if (!path)
		return true;
	const int error = file_read_path(AT_FDCWD, path, LARGEST_FILE, &text);

	if (!error && parse(secrets, &text, &fault))
		return true;
	if (error)
		buffer__format(&fault, "%s. Name a readable file of at most %zu KiB",
			       error == -EINVAL ? "it is no regular file" : strerror(-error),
			       LARGEST_FILE / KIB);
	buffer__format(problem, "cannot use %s: %s", path, buffer__string(&fault));
	return false;
}

static bool has_authorization(const struct secrets *secrets)
{
	vector_for_each(header, &secrets->headers) {
		if (strncasecmp(*header, "Authorization:", strlen("Authorization:")) == 0)
			return true;
	}
	return false;
}

bool secrets__read(struct secrets *secrets, const struct push_server *server,
		   struct buffer *problem)
{
	if (!read_file(secrets, server->headers_path, secrets__parse_headers, problem))
		return false;
	/* libcurl would send both, or drop a user and password without a word. */
	if (server->credentials_path && has_authorization(secrets)) {
		buffer__format(
			problem,
			"cannot use both the credentials in %s and the Authorization header in %s. Keep one",
			server->credentials_path, server->headers_path);
		return false;
	}
	return read_file(secrets, server->credentials_path, secrets__parse_credentials, problem);
}
