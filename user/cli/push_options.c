#include "cli/push_options.h"

#include <errno.h>

#include "base/log.h"

const struct option_group push_option_group = {
	"Pushing",
	(const struct option_spec[]){
		{ "pyroscope", 0, "URL", "Send each closed file to this Pyroscope server" },
		{ "pyroscope-credentials", 0, "FILE", "Its USER:PASSWORD, or a bearer token" },
		{ "pyroscope-headers", 0, "FILE",
		  "Extra HTTP headers for that server, one 'Name: value' per line" },
		{ "otlp", 0, "URL",
		  "Send each closed file to this OpenTelemetry collector, by HTTP" },
		{ "otlp-credentials", 0, "FILE", "Its USER:PASSWORD, or a bearer token" },
		{ "otlp-headers", 0, "FILE",
		  "Extra HTTP headers for that server, one 'Name: value' per line" },
		{ "otlp-threads", 0, NULL,
		  "Also send process ids, thread ids and thread names to the collector" },
		{ "label", 0, "KEY=VALUE", "Add a label, or replace one such as service_name" },
		{ "push-ca", 0, "FILE", "Trust these certificates instead of the system's" },
		{ "push-certificate", 0, "FILE", "A client certificate and its key, in PEM" },
		{ "push-args", 0, NULL, "Send command lines too; they may hold secrets" },
		{ "all-frames", 0, NULL,
		  "Also send the native frames of interpreters and other runtimes" },
		{ 0 },
	},
};

static int read_server(const struct arguments *arguments, const char *name,
		       struct push_server *server)
{
	AUTO_FREE char *credentials = string_format("%s-credentials", name);
	AUTO_FREE char *headers = string_format("%s-headers", name);

	*server = (struct push_server){
		.url = arguments__text(arguments, name, NULL),
		.credentials_path = arguments__text(arguments, credentials, NULL),
		.headers_path = arguments__text(arguments, headers, NULL),
	};
	if (!server->url && (server->credentials_path || server->headers_path))
		return log_error(-EINVAL, "--%s has no server to go to. Add --%s URL.",
				 server->headers_path ? headers : credentials, name);
	return 0;
}

static int read_labels(const struct arguments *arguments, struct push_options *options)
{
	struct string_list labels = { 0 };
	int error = 0;

	arguments__texts(arguments, "label", &labels);
	for (size_t i = 0; i < labels.count && !error; i++)
		error = push_options__add_label(options, labels.items[i]);
	vector_free(&labels);
	return error;
}

int push_options__read(const struct arguments *arguments, struct push_options *options)
{
	*options = (struct push_options){
		.ca_path = arguments__text(arguments, "push-ca", NULL),
		.certificate_path = arguments__text(arguments, "push-certificate", NULL),
		.with_arguments = arguments__has(arguments, "push-args"),
		.with_machinery = arguments__has(arguments, "all-frames"),
	};
	if (read_server(arguments, "pyroscope", &options->servers[PUSH_PYROSCOPE]) ||
	    read_server(arguments, "otlp", &options->servers[PUSH_OTLP]))
		return -EINVAL;
	struct push_server *collector = &options->servers[PUSH_OTLP];

	collector->with_threads = arguments__has(arguments, "otlp-threads");
	if (collector->with_threads && !collector->url)
		return log_error(-EINVAL, "--otlp-threads has no server to go to. Add --otlp URL.");
	if (options->servers[PUSH_PYROSCOPE].url || collector->url)
		return read_labels(arguments, options);
	for (const struct option_spec *spec = push_option_group.options; spec->name; spec++) {
		if (arguments__has(arguments, spec->name))
			return log_error(-EINVAL,
					 "--%s is for pushing. Add --pyroscope URL or --otlp URL.",
					 spec->name);
	}
	return 0;
}
