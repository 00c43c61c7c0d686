#include "query/wait_names.h"

#include <ctype.h>

#include "base/text.h"

enum {
	CALLS_NEAR_WAIT = 8
};

/* Marks of functions, and verdicts on stacks. */
enum {
	JUDGED = 1,
	NAMES_LOCK = 2,
	ACQUIRES_LOCK = 4,
	RECEIVES_WORK = 8,
	TAKES_FROM_QUEUE = 16,
	AWAITS_EVENT = 32,
};

void wait_namer__free(struct wait_namer *namer)
{
	functions__free(TAKE(namer->functions));
	vector_free(&namer->frames);
	vector_free(&namer->function_marks);
	vector_free(&namer->stack_verdicts);
}

struct functions *wait_namer__functions(struct wait_namer *namer)
{
	static const struct folding usual;

	namer->functions = namer->functions ?: functions__new(namer->profile, NAME_SHORT, &usual);
	return namer->functions;
}

/* Leaves out Java's parameters, the file that Python and Node.js add, and a compiler's suffix. */
static size_t length_of_qualified_name(const char *name)
{
	size_t length = length_without_clone_suffix(name);

	for (size_t i = 1; i < length; i++)
		if ((name[i] == '(' && isalnum((unsigned char)name[i - 1])) ||
		    (name[i] == '/' && strchr(": ", name[i - 1])))
			return i - (name[i] == '/');
	return length;
}

/* The words of the identifier that ends by `end`, in lower case and each between spaces:
 * " lw lock acquire ". Returns where it starts. */
static const char *add_words_before(const char *name, const char *end, struct buffer *words)
{
	while (end > name && !isalnum((unsigned char)end[-1]))
		end--;
	const char *start = end;

	while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
		start--;
	buffer__add_string(words, " ");
	for (const unsigned char *at = (const unsigned char *)start; (const char *)at < end; at++) {
		const bool is_first = words->bytes[words->size - 1] == ' ';

		if (!is_first &&
		    (!isalpha(*at) || (isupper(*at) && (islower(at[-1]) || islower(at[1])))))
			buffer__add_string(words, " ");
		if (isalpha(*at))
			buffer__format(words, "%c", tolower(*at));
	}
	buffer__add_string(words, " ");
	return start;
}

static bool has_any(const char *words, const char *const *parts)
{
	for (; *parts; parts++)
		if (strstr(words, *parts))
			return true;
	return false;
}

#define HAS_ANY(words, ...) has_any(words, (const char *const[]){ __VA_ARGS__, NULL })

/* "pthread_mutex_lock", "LockAcquire" and "rwlock_wrlock", but not "clock" or "wait_locked". */
static bool has_lock_word(const char *words)
{
	if (HAS_ANY(words, " with lock ", " without lock ", " under lock ", " no lock ", " nolock ",
		    " lock free ", " lock held ", " deadlock "))
		return false;
	for (const char *at = words; (at = strstr(at, "lock ")); at++)
		if (!strchr("cbn", at[-1]) || (at - words >= 4 && text_starts_with(at - 4, "spin")))
			return true;
	return false;
}

static uint8_t marks_of_name(const char *name)
{
	AUTO(buffer__free) struct buffer own_words = { 0 };
	AUTO(buffer__free) struct buffer scope_words = { 0 };
	const char *start =
		add_words_before(name, name + length_of_qualified_name(name), &own_words);

	add_words_before(name, start, &scope_words);
	const char *own = buffer__string(&own_words), *scope = buffer__string(&scope_words);

	if (strcmp(own, " wait ") == 0 || strcmp(own, " join ") == 0)
		return AWAITS_EVENT;
	/* An interpreter's global lock. */
	if (has_lock_word(own) || strcmp(own, " take gil ") == 0)
		return strcmp(own, " lock ") == 0 || HAS_ANY(own, " acquire ", " wait ", " obtain ")
			       ? NAMES_LOCK | ACQUIRES_LOCK
			       : NAMES_LOCK;
	/* HotSpot's ObjectMonitor::enter, and Rust's RwLock::read_contended. */
	if ((has_lock_word(scope) || HAS_ANY(scope, " mutex ", " monitor ")) &&
	    HAS_ANY(own, " enter ", " acquire ", " contended "))
		return NAMES_LOCK | ACQUIRES_LOCK;
	if ((HAS_ANY(scope, " queue ") && HAS_ANY(own, " get ", " take ", " pop ")) ||
	    HAS_ANY(own, " get task ", " await work "))
		return RECEIVES_WORK | TAKES_FROM_QUEUE;
	return HAS_ANY(strcmp(own, " closure ") == 0 ? scope : own, " recv ", " accept ")
		       ? RECEIVES_WORK
		       : 0;
}

static uint8_t marks_of(struct wait_namer *namer, uint32_t id)
{
	const struct function *function = functions__get(namer->functions, id);

	if (function->kind != FUNCTION_NAMED || function->kernel)
		return 0;
	if (id >= namer->function_marks.count)
		vector_resize(&namer->function_marks, functions__limit(namer->functions));
	if (!namer->function_marks.items[id])
		namer->function_marks.items[id] = JUDGED | marks_of_name(function->bare_name);
	return namer->function_marks.items[id];
}

struct wait_names wait_namer__read(struct wait_namer *namer, uint32_t stack)
{
	struct functions *functions = wait_namer__functions(namer);
	const struct frame_list *frames = &namer->frames;
	struct wait_names names = { 0 };
	size_t calls = 0, machinery_calls = 0;
	bool is_in_language = false;

	functions__expand_all(functions, stack, &namer->frames);
	for (size_t i = functions__first_user_frame(functions, frames);
	     i < frames->count && calls < CALLS_NEAR_WAIT; i++) {
		const struct function_frame *frame = &frames->items[i];
		const bool is_machinery = frame->traits & TRAIT_MACHINERY;

		/* Only the machinery that the wait is in says what it is for. */
		if (is_machinery && (is_in_language || machinery_calls >= CALLS_NEAR_WAIT))
			continue;
		const uint8_t marks = marks_of(namer, frame->function);

		is_in_language |= (frame->traits & TRAIT_LANGUAGE) != 0;
		/* A language builds its conditions and its joining of threads on locks. */
		if ((frame->traits & TRAIT_LANGUAGE) && (marks & AWAITS_EVENT))
			names = (struct wait_names){ 0 };
		if (!names.lock_function && (marks & NAMES_LOCK)) {
			names.lock_function = functions__get(functions, frame->function)->name;
			names.lock_is_machinery = is_machinery;
		}
		names.acquires_lock |= (marks & ACQUIRES_LOCK) != 0;
		names.receives_work |= (marks & RECEIVES_WORK) != 0;
		names.takes_from_queue |= (marks & TAKES_FROM_QUEUE) != 0;
		*(is_machinery ? &machinery_calls : &calls) += !frame->inlined;
	}
	return names;
}

enum wait_kind wait_namer__kind_of(struct wait_namer *namer, uint32_t stack, enum wait_kind kind)
{
	if (kind != WAIT_IO)
		return kind;
	if (stack >= namer->stack_verdicts.count)
		vector_resize(&namer->stack_verdicts, namer->profile->stacks.count);
	uint8_t *verdict = &namer->stack_verdicts.items[stack];

	if (!*verdict)
		*verdict = wait_namer__read(namer, stack).acquires_lock ? ACQUIRES_LOCK : JUDGED;
	return *verdict == ACQUIRES_LOCK ? WAIT_LOCK : WAIT_IO;
}

bool wait_namer__has_corrected(const struct wait_namer *namer, uint32_t stack)
{
	return stack < namer->stack_verdicts.count &&
	       namer->stack_verdicts.items[stack] == ACQUIRES_LOCK;
}
