#include "doctor/trial.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/events/spelling.h"
#include "capture/kernel/safe_rate.h"
#include "session/session.h"

#define ENOUGH_SAMPLES 50
#define PATIENCE (5 * SECOND)

pid_t trial_start_child(void)
{
	const pid_t parent = getpid(), child = fork();

	if (child != 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (volatile bool has_parent = getppid() == parent; has_parent;)
		continue;
	_exit(EXIT_FAILURE);
}

void trial_end_child(pid_t child)
{
	if (child > 0 && kill(child, SIGKILL) == 0)
		waitpid(child, NULL, 0);
}

static int sample(struct recorder *recorder, struct profile_totals *totals)
{
	const struct recorder_file file = { .fd = memfd_create("trial", MFD_CLOEXEC),
					    .flush_interval_ns = SECOND,
					    .description = "a trial",
					    .closed = keep_totals,
					    .closure = totals };

	if (file.fd < 0)
		return log_error(-errno, "cannot make a file in memory: %m.");
	const uint64_t deadline = clock_now() + PATIENCE;

	recorder__start(recorder, &file);
	while (recorder__status(recorder).samples < ENOUGH_SAMPLES && clock_now() < deadline)
		recorder__step(recorder, deadline, -1);
	recorder__stop(recorder);
	return 0;
}

int trial_record(struct container_resolver *containers, struct profile_totals *totals)
{
	const pid_t child = trial_start_child();
	const struct recorder_options options = {
		.target = { .kind = TARGET_PROCESSES, .ids = &child, .id_count = 1 },
		.events = event_list__of_timer(),
		.rate_hz = safe_rate(INTERACTIVE_RATE_HZ, 1),
		.round_ns = 20 * MILLISECOND,
		.debug_dirs = (const char *[]){ NULL },
		.containers = containers,
	};
	struct recorder *recorder = NULL;

	if (child < 0)
		return log_error(-errno, "cannot start a process to record: %m.");
	const int error = recorder__new(&options, &recorder) ?: sample(recorder, totals);

	recorder__free(recorder);
	trial_end_child(child);
	return error;
}
