/* What every view and export calls things. Results live at least as long as the profile. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "profile/profile.h"
#include "query/amount.h"

/* For "%s sample%s". */
static inline const char *plural_s(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* "runnable", "lock", "disk", "io", "sleep", "other", "running". */
const char *activity_key(unsigned activity);
/* "none", "thread", "interrupt", "timer". */
const char *waker_key(enum waker_kind waker);
/* "whole", "no_user_stack", "copy_limit"... */
const char *stack_end_key(enum stack_end end);
/* "whole", "no user stack", "copy limit"... */
const char *stack_end_title(enum stack_end end);

/* A pid or tid; "?" if it is unknown. */
struct short_text id_text(int32_t id);
/* The local date and time, with its zone. */
struct short_text clock_time_text(uint64_t unix_ns);
/* The local time of day, as in "03:12:05.250", with up to nine `decimals`. */
struct short_text time_of_day_text(uint64_t unix_ns, int decimals);
/* `text`, or "[unknown]" if that is empty. */
const char *or_unknown(const char *text);
/* What follows the last slash. */
const char *path_base(const char *path);
/* The name of a context's program; without one, as for a kernel thread, that of the thread. */
const char *program_title(const struct profile *profile, uint32_t context_id);
/* The container's name, else its id; NULL outside a container. */
const char *container_title(const struct profile_cgroup *cgroup);
/* Appends "web", "NAMESPACE/POD/CONTAINER", a short id, or "[host]" and systemd's unit. */
void container_add_label(const struct profile_cgroup *cgroup, struct buffer *label);
/* Its arguments with spaces between them. The caller frees the result. */
char *program_command_line(const struct profile_program *program);

typedef VECTOR(const char *) argument_list;

/* Appends a program's arguments, whose text `storage` then holds. */
void program_arguments(const struct profile_program *program, struct buffer *storage,
		       argument_list *arguments);
/* The pid that a process has in its own namespace, or UNKNOWN_ID. */
int32_t inner_pid_of(const struct profile *profile, const struct profile_context *context);
