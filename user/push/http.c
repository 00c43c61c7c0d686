#include "push/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/log.h"
#include "push/secrets.h"

#define CURL_FUNCTIONS(F)           \
	F(curl_global_init)         \
	F(curl_easy_init)           \
	F(curl_easy_cleanup)        \
	F(curl_easy_setopt)         \
	F(curl_easy_getinfo)        \
	F(curl_easy_duphandle)      \
	F(curl_multi_init)          \
	F(curl_multi_cleanup)       \
	F(curl_multi_setopt)        \
	F(curl_multi_add_handle)    \
	F(curl_multi_remove_handle) \
	F(curl_multi_perform)       \
	F(curl_multi_poll)          \
	F(curl_multi_info_read)     \
	F(curl_easy_strerror)       \
	F(curl_slist_append)        \
	F(curl_slist_free_all)      \
	F(curl_url)                 \
	F(curl_url_cleanup)         \
	F(curl_url_set)             \
	F(curl_url_get)             \
	F(curl_free)
DEFINE_LIBRARY(curl, "libcurl.so.4", "libcurl4", CURL_FUNCTIONS);

/* The parentheses keep out libcurl's macros of the same names. */
#define SET(client, option, value) (curl.curl_easy_setopt)((client)->handle, (option), (value))
#define GET(client, info, result) (curl.curl_easy_getinfo)((client)->handle, (info), (result))

#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 60L
#define LONGEST_RETRY_AFTER_SECONDS (24 * 3600L)
#define POLL_MILLISECONDS 1000 /* The deadline is looked at this often. */
#define LARGEST_RESPONSE (4 * MIB)

struct http_client {
	const struct push_server *server;
	char *url;
	CURL *handle; /* Each transfer's is a copy of it. */
	CURLM *connections;
};

struct transfer {
	CURL *handle;
	struct curl_slist *headers;
	CURLcode result;
	char error[CURL_ERROR_SIZE];
};

/* NULL if the URL is malformed or lacks that part. */
static char *url_part(const char *text, CURLUPart which)
{
	CURLU *url = curl.curl_url();
	char *part = NULL, *copy = NULL;

	if (!url)
		memory_exhausted();
	if (!curl.curl_url_set(url, CURLUPART_URL, text, 0) &&
	    !curl.curl_url_get(url, which, &part, 0))
		copy = string_copy(part);
	curl.curl_free(part);
	curl.curl_url_cleanup(url);
	return copy;
}

static bool is_loopback(const char *host)
{
	return strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
	       (fnmatch("127.*", host, 0) == 0 && !host[strspn(host, "0123456789.")]);
}

static int check_url(const struct push_server *server)
{
	AUTO_FREE char *scheme = url_part(server->url, CURLUPART_SCHEME);
	AUTO_FREE char *host = url_part(server->url, CURLUPART_HOST);
	AUTO_FREE char *user = url_part(server->url, CURLUPART_USER);

	if (user || (!host && strchr(server->url, '@')))
		return log_error(
			-EINVAL,
			"a URL to push to has a user or password in it, which every user of this host could see. Put them in a file for --pyroscope-credentials or --otlp-credentials.");
	if (!scheme || !host || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) ||
	    strpbrk(server->url, "?#"))
		return log_error(
			-EINVAL,
			"cannot push to '%s'. Give a URL such as https://HOST:PORT, with no query.",
			server->url);
	if (server->credentials_path && strcmp(scheme, "http") == 0 && !is_loopback(host))
		log_warning("the credentials for %s travel unencrypted. Use https.", server->url);
	return 0;
}

static int check_files(const struct push_options *options, const struct push_server *server)
{
	const char *const paths[] = { options->ca_path, options->certificate_path };
	AUTO(secrets__free) struct secrets secrets = { 0 };
	AUTO(buffer__free) struct buffer problem = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (paths[i] && access(paths[i], R_OK) != 0)
			return log_error(-errno,
					 "cannot read %s: %m. Name a file of PEM certificates.",
					 paths[i]);
	}
	if (!secrets__read(&secrets, server, &problem))
		return log_error(-EINVAL, "%s.", buffer__string(&problem));
	return 0;
}

static char *url_with_path(const char *url, const char *path)
{
	size_t length = strlen(url);

	while (url[length - 1] == '/')
		length--;
	if (length > strlen(path) && strncmp(url + length - strlen(path), path, strlen(path)) == 0)
		length -= strlen(path);
	return string_format("%.*s%s", (int)length, url, path);
}

static size_t receive(char *bytes, size_t size, size_t count, void *closure)
{
	struct buffer *body = closure;

	if (body->size + size * count > LARGEST_RESPONSE)
		return 0;
	buffer__add(body, bytes, size * count);
	return size * count;
}

static int is_overdue(void *closure, UNUSED curl_off_t to_receive, UNUSED curl_off_t received,
		      UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
	const atomic_uint_least64_t *deadline = closure;

	return clock_now() > *deadline;
}

static void configure(struct http_client *client, const struct push_options *options,
		      const atomic_uint_least64_t *deadline)
{
	(curl.curl_multi_setopt)(client->connections, CURLMOPT_MAXCONNECTS, (long)PUSH_LANES);
	SET(client, CURLOPT_NOSIGNAL, 1L);
	SET(client, CURLOPT_USERAGENT, "bpfthr/" BPFTHR_VERSION);
	SET(client, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	SET(client, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	SET(client, CURLOPT_WRITEFUNCTION, receive);
	SET(client, CURLOPT_XFERINFOFUNCTION, is_overdue);
	SET(client, CURLOPT_XFERINFODATA, deadline);
	SET(client, CURLOPT_NOPROGRESS, 0L);
	SET(client, CURLOPT_SSLCERT, options->certificate_path);
	if (options->ca_path) {
		SET(client, CURLOPT_CAINFO, options->ca_path);
		SET(client, CURLOPT_CAPATH, NULL);
	}
}

int http_client__new(const struct push_options *options, const struct push_server *server,
		     const char *path, const atomic_uint_least64_t *deadline,
		     struct http_client **result)
{
	const int error = load_curl() ?: check_url(server) ?: check_files(options, server);

	if (error)
		return error;
	CURL *handle = curl.curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : curl.curl_easy_init();

	if (!handle)
		return log_error(-ELIBBAD, "libcurl did not start. Check its TLS configuration.");
	struct http_client *client = NEW(struct http_client);

	*client = (struct http_client){ server, url_with_path(server->url, path), handle,
					curl.curl_multi_init() };
	if (!client->connections)
		memory_exhausted();
	configure(client, options, deadline);
	*result = client;
	return 0;
}

void http_client__free(struct http_client *client)
{
	if (!client)
		return;
	curl.curl_multi_cleanup(client->connections);
	curl.curl_easy_cleanup(client->handle);
	free(client->url);
	free(client);
}

static void add_header(struct curl_slist **headers, const char *line)
{
	*headers = curl.curl_slist_append(*headers, line);
	if (!*headers)
		memory_exhausted();
}

static struct curl_slist *list_headers(const struct http_request *request,
				       const struct secrets *secrets)
{
	AUTO_FREE char *content_type = string_format("Content-Type: %s", request->content_type);
	struct curl_slist *headers = NULL;

	add_header(&headers, content_type);
	add_header(&headers, "Expect:");
	if (request->gzip_encoded)
		add_header(&headers, "Content-Encoding: gzip");
	vector_for_each(header, &secrets->headers)
		add_header(&headers, *header);
	return headers;
}

static void begin(struct http_client *client, const struct secrets *secrets,
		  struct http_exchange *exchange, struct transfer *transfer)
{
	struct http_request *request = &exchange->request;
	AUTO_FREE char *url = string_format("%s%s%s", client->url, request->query.size ? "?" : "",
					    buffer__string(&request->query));

	*transfer = (struct transfer){ .handle = curl.curl_easy_duphandle(client->handle),
				       .headers = list_headers(request, secrets),
				       .result = CURLE_FAILED_INIT };
	if (!transfer->handle)
		memory_exhausted();
	SET(transfer, CURLOPT_PRIVATE, transfer);
	SET(transfer, CURLOPT_ERRORBUFFER, transfer->error);
	SET(transfer, CURLOPT_URL, url);
	SET(transfer, CURLOPT_USERPWD, secrets->user_and_password);
	SET(transfer, CURLOPT_HTTPHEADER, transfer->headers);
	SET(transfer, CURLOPT_POSTFIELDS, request->body.bytes);
	SET(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
	SET(transfer, CURLOPT_WRITEDATA, &exchange->response.body);
	curl.curl_multi_add_handle(client->connections, transfer->handle);
}

static void perform_all(struct http_client *client)
{
	int left;

	while (!curl.curl_multi_perform(client->connections, &left) && left &&
	       !curl.curl_multi_poll(client->connections, NULL, 0, POLL_MILLISECONDS, NULL))
		;
	for (const CURLMsg *ended;
	     (ended = curl.curl_multi_info_read(client->connections, &left));) {
		struct transfer *transfer = NULL;

		(curl.curl_easy_getinfo)(ended->easy_handle, CURLINFO_PRIVATE, &transfer);
		if (transfer)
			transfer->result = ended->data.result;
	}
}

static void end(struct http_client *client, struct transfer *transfer,
		struct http_response *response)
{
	curl_off_t retry_after = 0;

	/* A status stands even if its body broke off: sending again could count samples twice. */
	GET(transfer, CURLINFO_RESPONSE_CODE, &response->status);
	GET(transfer, CURLINFO_RETRY_AFTER, &retry_after);
	response->retry_after_ns = MIN(MAX(retry_after, 0), LONGEST_RETRY_AFTER_SECONDS) * SECOND;
	if (transfer->result != CURLE_OK)
		response->body.size = 0;
	if (response->status < 200) {
		response->status = 0;
		buffer__add_string(&response->body,
				   *transfer->error ? transfer->error
						    : curl.curl_easy_strerror(transfer->result));
	}
	curl.curl_multi_remove_handle(client->connections, transfer->handle);
	curl.curl_easy_cleanup(transfer->handle);
	curl.curl_slist_free_all(transfer->headers);
}

void http_client__post(struct http_client *client, struct http_exchange *exchanges, size_t count)
{
	AUTO(secrets__free) struct secrets secrets = { 0 };
	AUTO(buffer__free) struct buffer problem = { 0 };
	struct transfer transfers[PUSH_LANES];

	if (!secrets__read(&secrets, client->server, &problem)) {
		for (size_t i = 0; i < count; i++)
			buffer__add(&exchanges[i].response.body, problem.bytes, problem.size);
		return;
	}
	for (size_t i = 0; i < count; i++)
		begin(client, &secrets, &exchanges[i], &transfers[i]);
	perform_all(client);
	for (size_t i = 0; i < count; i++)
		end(client, &transfers[i], &exchanges[i].response);
}

void http_request__free(struct http_request *request)
{
	buffer__free(&request->query);
	buffer__free(&request->body);
}

void http_response__free(struct http_response *response)
{
	buffer__free(&response->body);
}
