#include "capture/wait_kinds.h"

#include <string.h>

#include "base/macros.h"
#include "capture/native.h"

/* A name, with a star at either end or none. Compilers' suffixes such as ".isra.0" are ignored. */
static bool matches(const char *name, const char *pattern)
{
	const bool open_start = *pattern == '*';
	const char *core = pattern + open_start;
	const size_t length = strcspn(core, "*"), name_length = strcspn(name, ".");

	if (length > name_length)
		return false;
	if (core[length])
		return open_start ? memmem(name, name_length, core, length) != NULL
				  : memcmp(name, core, length) == 0;
	return (open_start || length == name_length) &&
	       memcmp(name + name_length - length, core, length) == 0;
}

/* The index of the innermost frame that matches one of the patterns, or `count`. */
static size_t find(const struct kernel_symbol *symbols, size_t count, const char *const *patterns)
{
	for (size_t i = 0; i < count; i++)
		for (const char *const *pattern = patterns; *pattern; pattern++)
			if (matches(symbols[i].name, *pattern))
				return i;
	return count;
}

#define FIND(symbols, count, ...) find(symbols, count, (const char *const[]){ __VA_ARGS__, NULL })
#define HAS(symbols, count, ...) (FIND(symbols, count, __VA_ARGS__) < (count))

/* select and poll with no descriptors are a common way to sleep. */
static bool watches_nothing(const struct stack_record *record, const struct kernel_symbol *symbols,
			    size_t count)
{
	if ((record->flags & (IN_SYSTEM_CALL | IS_32_BIT)) != IN_SYSTEM_CALL)
		return false;
	return (!(uint32_t)record->registers[FIRST_ARGUMENT] &&
		HAS(symbols, count, "do_select", "*_sys_select", "*_sys_pselect6")) ||
	       (!(uint32_t)record->registers[SECOND_ARGUMENT] &&
		HAS(symbols, count, "do_sys_poll", "*_sys_poll", "*_sys_ppoll"));
}

enum wait_kind classify_wait(const struct stack_record *record, const struct kernel_symbol *symbols,
			     size_t count)
{
	if (HAS(symbols, count, "futex_*", "*_sys_futex*", "*mutex_lock*", "rt_mutex_*", "rwsem_*",
		"down_read*", "down_write*", "percpu_rwsem_wait", "*_sys_flock", "fcntl_setlk*",
		"locks_lock_inode_wait", "*do_semtimedop", "*_sys_semop", "*_sys_semtimedop",
		"schedule_rtlock", "rtlock_*"))
		return WAIT_LOCK;
	/* io_uring claims I/O wait for any request in flight, a socket's too. */
	if (!(record->flags & WAITS_UNINTERRUPTIBLY) &&
	    HAS(symbols, count, "*io_cqring_wait*", "*_sys_io_uring_enter"))
		return WAIT_IO;
	if ((record->flags & WAITS_FOR_DISK) ||
	    ((record->flags & WAITS_UNINTERRUPTIBLY) &&
	     HAS(symbols, count, "*sync_file*", "*_sys_fsync", "*_sys_fdatasync", "*_sys_sync*",
		 "*_sys_msync", "*jbd2_*", "ext4_*", "xfs_*", "btrfs_*", "blk_*", "submit_bio*",
		 "filemap_*", "balance_dirty_pages*")))
		return WAIT_DISK;
	if (HAS(symbols, count, "*nanosleep*", "*_sys_pause", "*sigsuspend", "*sigtimedwait",
		"timerfd_read*", "signalfd_*") ||
	    watches_nothing(record, symbols, count))
		return WAIT_SLEEP;
	if (HAS(symbols, count, "*pipe_read", "*pipe_write", "pipe_wait*", "fifo_open", "sock_*",
		"sk_*", "unix_*", "inet_*", "tcp_*", "__skb_*", "*_sys_recv*", "*_sys_send*",
		"*_sys_accept*", "*_sys_connect", "ep_poll", "*epoll_wait", "*epoll_pwait*",
		"do_select", "*_sys_select", "*_sys_pselect6", "do_sys_poll", "*_sys_poll",
		"*_sys_ppoll", "eventfd_read*", "inotify_read", "fanotify_read", "tty_read",
		"n_tty_*", "*_sys_io_uring_enter", "*_sys_mq_timed*", "do_msgrcv"))
		return WAIT_IO;
	return WAIT_OTHER;
}

enum waker_kind classify_waker(const struct kernel_symbol *symbols, size_t count)
{
	/* With FRED, a tail call to common_interrupt may leave no frame of the entry code. */
	const size_t entry =
		FIND(symbols, count, "asm_sysvec_*", "asm_common_interrupt", "common_interrupt",
		     "fred_extint", "el1h_64_irq*", "el0t_64_irq*", "el0t_32_irq*");

	if (HAS(symbols, entry, "hrtimer_wakeup", "*hrtimer_run*", "hrtimer_interrupt",
		"process_timeout", "call_timer_fn", "run_timer_*"))
		return WAKER_TIMER;
	/* On its way back from an interrupt, a thread acts for itself. */
	if (HAS(symbols, entry, "*exit_to_user_mode*", "do_notify_resume",
		"arch_do_signal_or_restart", "get_signal", "task_work_run"))
		return WAKER_THREAD;
	/* A packet over loopback is delivered in a softirq, but on behalf of the thread that sent
	 * it. */
	return entry < count ? WAKER_INTERRUPT : WAKER_THREAD;
}

size_t count_tracing_frames(const struct kernel_symbol *symbols, size_t count)
{
	size_t frames = 0;

	while (frames < count &&
	       HAS(symbols + frames, 1U, "bpf_prog_*", "bpf_trace_run*", "bpf_get_stack*",
		   "__bpf_trace_*", "__traceiter_*", "perf_trace_*"))
		frames++;
	return frames;
}
