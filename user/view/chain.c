#include "view/chain.h"

#include "query/wait_sites.h"

#define LINK " > "

enum {
	ENOUGH_NAMES = 5,
	LEAST_OWN = 2, /* The innermost is often only a wrapper. */
};

static size_t room_on(const struct page *page)
{
	return page->width > page->column ? page->width - page->column : 1;
}

/* The first of the names before `end` from which the rest fit in `room`; at least one does. */
static size_t first_that_fits(const call_chain *chain, size_t least, size_t end, size_t room)
{
	size_t first = end - 1, used = text_width(chain->items[first].name);

	while (first > least &&
	       (used += strlen(LINK) + text_width(chain->items[first - 1].name)) <= room)
		first--;
	return first;
}

static void add_names(const call_chain *chain, size_t first, size_t end, struct page *page)
{
	for (size_t i = first; i < end; i++) {
		if (i > first)
			page__add(page, STYLE_FAINT, LINK);
		page__add_fitted(page, STYLE_PLAIN, chain->items[i].name,
				 page->limit == SIZE_MAX ? SIZE_MAX : room_on(page));
	}
}

/* The room that is left once there is an ellipsis. */
static size_t room_after_gap(size_t room)
{
	return room - MIN(room, 1 + strlen(LINK));
}

static void add_link(call_chain *chain, struct chain_link link)
{
	if (!chain->count || vector_last(chain)->name != link.name)
		vector_push(chain, link);
}

static size_t count_own(const call_chain *chain, size_t first)
{
	size_t count = 0;

	for (size_t i = first; i < chain->count; i++)
		count += chain->items[i].is_own;
	return count;
}

/* Puts gaps for the links that are not the program's, but for the last. With `keeps_call`, what the
 * program's innermost function calls stays too. */
static void drop_others(call_chain *chain, bool keeps_call, const char *gap)
{
	call_chain kept = { 0 };
	size_t call = chain->count;

	while (call && !chain->items[call - 1].is_own)
		call--;
	for (size_t i = 0; i < chain->count; i++)
		add_link(&kept, chain->items[i].is_own || i + 1 == chain->count ||
						(keeps_call && i == call)
					? chain->items[i]
					: (struct chain_link){ .name = gap });
	vector_free(chain);
	*chain = kept;
}

static size_t first_on_lines(const call_chain *chain, size_t lines, size_t room)
{
	size_t first = chain->count;

	while (first && lines--)
		first = first_that_fits(chain, 0, first, room);
	return first;
}

static void shorten(call_chain *chain, size_t lines, size_t room, const char *gap)
{
	const size_t own = count_own(chain, 0);

	if (count_own(chain, first_on_lines(chain, lines, room)) < own)
		drop_others(chain, true, gap);
	if (count_own(chain, first_on_lines(chain, lines, room)) < MIN(own, LEAST_OWN))
		drop_others(chain, false, gap);
}

void chain_add(call_chain *chain, size_t kept, struct page *page)
{
	const char *gap = page__ellipsis(page);

	shorten(chain, 1, room_on(page), gap);
	kept = chain->items[0].name == gap ? 0 : kept;
	size_t first = first_that_fits(chain, 0, chain->count, room_on(page));

	if (first && kept < chain->count && text_width(chain->items[0].name) < room_on(page) / 3) {
		add_names(chain, 0, kept, page);
		page__add(page, STYLE_FAINT, "%s", kept ? LINK : "");
	} else {
		kept = 0;
	}
	if (first)
		first = first_that_fits(chain, kept, chain->count, room_after_gap(room_on(page)));
	if (first > kept && chain->items[first].name != gap)
		page__add(page, STYLE_FAINT, "%s" LINK, page__ellipsis(page));
	add_names(chain, first, chain->count, page);
}

bool is_start_up(const struct function *function)
{
	static const char *const names[] = { "_start",
					     "__libc_start_main",
					     "__libc_start_main_impl",
					     "__libc_start_call_main",
					     "clone",
					     "clone3",
					     "__clone3",
					     "thread_start",
					     "start_thread" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(function->name, names[i]) == 0)
			return true;
	return false;
}

static void list_telling_frames(struct functions *functions, uint32_t stack, size_t lines,
				size_t room, const char *gap, call_chain *chain)
{
	struct frame_list frames = { 0 };
	size_t named = 0, named_own = 0;

	functions__expand(functions, stack, &frames);
	const size_t innermost = functions__first_user_frame(functions, &frames);
	const char *entry = innermost ? kernel_entry_of(functions, &frames) : NULL;

	while (frames.count > innermost + 1 &&
	       is_start_up(functions__get(functions, vector_last(&frames)->function)))
		frames.count--;
	for (size_t i = innermost; i < frames.count; i++) {
		const struct function *function =
			functions__get(functions, frames.items[i].function);

		named += function->kind == FUNCTION_NAMED;
		named_own += function->kind == FUNCTION_NAMED && !function->library;
	}
	for (size_t i = frames.count; i-- > innermost;) {
		const struct function *function =
			functions__get(functions, frames.items[i].function);
		/* Addresses, inlined wrappers and recursion would crowd out the telling names. */
		const bool is_gap = function->kind == FUNCTION_UNNAMED && i > innermost &&
				    (function->library ? named : named_own) >= ENOUGH_NAMES;
		struct chain_link link = chain_link_of(function);

		/* In a thread that runs only libraries, a language's frames say the most. */
		link.is_own |= function->language && !named_own;
		if (!frames.items[i].inlined || *function->name != '_')
			add_link(chain, is_gap ? (struct chain_link){ .name = gap } : link);
	}
	vector_free(&frames);
	if (entry && chain->count)
		vector_push(chain, (struct chain_link){ .name = entry });
	shorten(chain, lines, room, gap);
	/* The function that makes a system call is often named for it. */
	if (entry && chain->count > 1 && strstr(chain->items[chain->count - 2].name, entry))
		chain->count--;
	/* Where there is room for one name, it is the program's. */
	while (count_own(chain, 0) && !count_own(chain, first_on_lines(chain, lines, room)))
		chain->count--;
}

void chain_print_stack(struct functions *functions, uint32_t stack, size_t most_lines,
		       struct page *page)
{
	const size_t indent = page->column, room = room_after_gap(room_on(page));
	AUTO_FREE size_t *starts = memory_new(most_lines + 1, sizeof(*starts));
	call_chain chain = { 0 };
	size_t lines = 0;

	list_telling_frames(functions, stack, most_lines, room, page__ellipsis(page), &chain);
	for (starts[0] = chain.count; lines < most_lines && starts[lines]; lines++)
		starts[lines + 1] = first_that_fits(&chain, 0, starts[lines], room);
	/* A line with nothing but a gap would only repeat the next one's. */
	if (lines > 1 && starts[lines] + 1 == starts[lines - 1] &&
	    chain.items[starts[lines]].name == page__ellipsis(page))
		lines--;
	for (size_t line = lines; line > 0; line--) {
		page__pad(page, indent);
		if (starts[line] &&
		    (line < lines || chain.items[starts[line]].name != page__ellipsis(page)))
			page__add(page, STYLE_FAINT, "%s" LINK,
				  line == lines ? page__ellipsis(page) : " ");
		add_names(&chain, starts[line], starts[line - 1], page);
		page__end_line(page);
	}
	vector_free(&chain);
}
