#include "daemon/daemon.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/output_watch.h"
#include "cli/push_options.h"
#include "cli/sampling_options.h"
#include "session/invoker.h"

#define SHORTEST_ROTATION (100 * MILLISECOND)
#define LONGEST_ROTATION (24 * 3600 * SECOND)

enum {
	DEFAULT_RATE_HZ = 19,
	LEAST_MAX_SIZE = 16 * KIB,
	LONGEST_TOKEN = 4 * KIB,
};

static const struct option_group storage_options = {
	"Storage",
	(const struct option_spec[]){
		{ "dir", 0, "DIR", "The folder to write to; it is created if it is missing" },
		{ "rotate", 0, "DURATION", "Begin a new file this often (default: 1m)" },
		{ "max-size", 0, "SIZE",
		  "Delete the oldest files when the folder exceeds this size (default: 1G, or a tenth of a small disk)" },
		{ "max-age", 0, "DURATION", "Delete files older than this (default: 7d)" },
		{ 0 },
	},
};

static const struct option_group budget_options = {
	"Budgets",
	(const struct option_spec[]){
		{ "max-cpu", 0, "PERCENT",
		  "Lower the sampling rate when the daemon uses more than this percentage of one CPU (default: 1% for each CPU, and at least 5%)" },
		{ "max-memory", 0, "SIZE",
		  "Drop caches when the daemon's resident memory exceeds this size (default: 256M)" },
		{ 0 },
	},
};

static const struct option_group server_options = {
	"HTTP",
	(const struct option_spec[]){
		{ "listen", 0, "ADDRESS:PORT",
		  "Serve metrics and profiles; a port alone means loopback" },
		{ "token-file", 0, "FILE",
		  "The token that clients must send; needed on any address but loopback" },
		{ 0 },
	},
};

/* Beside a default in days, a bare number is easily meant as days, and the history is at stake. */
static void warn_of_bare_age(const char *age)
{
	if (age && !age[strspn(age, "0123456789.")])
		log_warning("--max-age %s means %s seconds, and older files are deleted. For days, "
			    "write %sd.",
			    age, age, age);
}

static int read_storage(const struct arguments *arguments, struct daemon_options *options)
{
	struct archive_options *archive = &options->archive;
	struct invoker user;
	const bool under_sudo = invoker__find(&user);

	*archive = (struct archive_options){ .path = arguments__text(arguments, "dir", ""),
					     .max_age_ns = 7 * 24 * 3600 * SECOND,
					     .owner = under_sudo ? user.uid : (uid_t)-1,
					     .group = under_sudo ? user.gid : (gid_t)-1 };
	options->rotate_ns = 60 * SECOND;
	if (!*archive->path)
		return log_error(-EINVAL, "the daemon needs a folder. Give one with --dir, such as "
					  "/var/lib/bpfthr.");
	if (arguments__duration(arguments, "rotate", &options->rotate_ns) ||
	    arguments__size(arguments, "max-size", &archive->max_bytes) ||
	    arguments__duration(arguments, "max-age", &archive->max_age_ns))
		return -EINVAL;
	if (options->rotate_ns < SHORTEST_ROTATION || options->rotate_ns > LONGEST_ROTATION)
		return log_error(-EINVAL, "--rotate must be from 100ms to 1d.");
	if (archive->max_bytes && archive->max_bytes < LEAST_MAX_SIZE)
		return log_error(-EINVAL,
				 "--max-size must be at least %s. Give a unit, as in 500M.",
				 units_size(LEAST_MAX_SIZE).text);
	warn_of_bare_age(arguments__text(arguments, "max-age", NULL));
	return 0;
}

static int read_budgets(const struct arguments *arguments, struct budget_options *budget)
{
	const char *text = arguments__text(arguments, "max-cpu", NULL);
	double percent = (double)MAX(sysconf(_SC_NPROCESSORS_ONLN), 5);
	char *end = NULL;

	if (text)
		percent = strtod(text, &end);
	if ((end && *end && strcmp(end, "%") != 0) || !(percent >= 0.001 && percent <= 1e6))
		return log_error(
			-EINVAL,
			"--max-cpu takes a percentage of one CPU, such as 2 or 0.5, not \"%s\".",
			text);
	*budget = (struct budget_options){ (uint64_t)(percent / 100 * SECOND), 256 * MIB };
	return arguments__size(arguments, "max-memory", &budget->memory_bytes);
}

static int read_token(const char *path, struct buffer *token)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	const int error = fd < 0 ? -errno : file_read_all(fd, LONGEST_TOKEN, token);

	if (error)
		return log_error(error, "cannot read a token from %s: %s.", path, strerror(-error));
	while (token->size && strchr(" \t\r\n", token->bytes[token->size - 1]))
		token->size--;
	if (!token->size || strcspn(buffer__string(token), "\r\n") != token->size)
		return log_error(-EINVAL,
				 "%s must hold a token on one line. Make one with "
				 "`head -c 24 /dev/urandom | base64`.",
				 path);
	return 0;
}

static int read_server(const struct arguments *arguments, struct daemon_options *options,
		       struct buffer *token)
{
	const char *address = arguments__text(arguments, "listen", NULL);
	const char *token_file = arguments__text(arguments, "token-file", NULL);

	options->listens = address;
	if (!address)
		return token_file ? log_error(-EINVAL, "--token-file is for --listen. Give both.")
				  : 0;
	if (!address__parse(address, &options->server.address))
		return log_error(-EINVAL,
				 "--listen takes a port or a numeric address and port, such as "
				 "9410, 10.0.0.5:9410 or [::1]:9410, not \"%s\".",
				 address);
	if (!token_file && !address__is_loopback(&options->server.address))
		return log_error(-EINVAL,
				 "%s is not a loopback address, and profiles show what a host "
				 "runs. Give a token with --token-file.",
				 address);
	if (token_file && read_token(token_file, token) != 0)
		return -EINVAL;
	options->server.token = token_file ? buffer__string(token) : NULL;
	return 0;
}

static int run_session(struct session *session, struct daemon *daemon, struct output_watch *watch)
{
	struct recorder_file file;

	daemon__first_file(daemon, &file);
	int status = session__start(session, &file);

	if (status)
		return status;
	daemon__begin_pruning(daemon);
	AUTO_FREE char *sampling = session__sampling(session);

	log_info("recording %s %s into %s.", session__description(session), sampling, watch->path);
	while (session__step(session, daemon__tend(daemon)))
		continue;
	output_watch__begin_ending(watch);
	status = session__stop(session);
	daemon__report_loss(daemon);
	return status;
}

static int start(const struct arguments *arguments, const struct daemon_options *options)
{
	const struct session_defaults defaults = { DEFAULT_RATE_HZ, DEFAULT_RATE_HZ, DAEMON_ROUND,
						   .whole_host = true };
	struct session *session = NULL;
	struct daemon *daemon = NULL;
	AUTO(output_watch__close) struct output_watch watch = { 0 };

	if (output_watch__open(&watch, options->archive.path))
		return EXIT_FAILURE;
	int status = sampling_options_open(arguments, &defaults, &session);

	if (!status && daemon__new(options, session__recorder(session),
				   session__description(session), &daemon) != 0)
		status = EXIT_FAILURE;
	if (!status)
		status = run_session(session, daemon, &watch);
	session__free(session);
	daemon__free(daemon);
	return status;
}

static int run_daemon(const struct arguments *arguments)
{
	AUTO(buffer__free) struct buffer token = { 0 };
	struct daemon_options options = { 0 };
	const bool refused = read_storage(arguments, &options) ||
			     read_budgets(arguments, &options.budget) ||
			     read_server(arguments, &options, &token) ||
			     push_options__read(arguments, &options.push);
	const int status = refused ? EXIT_USAGE : start(arguments, &options);

	push_options__free(&options.push);
	return status;
}

const struct command daemon_command = {
	.name = "daemon",
	.usage = "--dir DIR [OPTIONS] [TARGET]",
	.summary = "Profile continuously, into a folder of rotated files",
	.description =
		"Samples the whole host, or a target, at 19 Hz until it is stopped. Every command that reads a profile also reads the folder, even while the daemon is writing to it: `bpfthr report -i DIR --since "
		"03:10 --until 03:15`.\n\n"
		"With --listen it serves /metrics, /healthz, /debug/pprof/profile?seconds=N, and at "
		"/?since=10m the HTML view.",
	.groups = { &storage_options, &target_options, &sampling_options, &budget_options,
		    &server_options, &push_option_group, &container_options },
	.operands = OPERANDS_COMMAND,
	.is_service = true,
	.run = run_daemon,
};
