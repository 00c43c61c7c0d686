/* The ranking of waits in `report --off-cpu` and `--wall`. */
#include <math.h>

#include "query/words.h"
#include "view/chain.h"
#include "view/json_parts.h"
#include "view/report_parts.h"

enum {
	DETAIL_COLUMN = 11,
	MOST_NAMED = 2,
	MOST_SITE_LINES = 7, /* A heading, two for its stack, a waker, two for that one's, a gap. */
	MOST_IDLE_LINES = 3,
	NOTABLE_SHARE = 200,
};

static void add_party_name(const struct query *query, const struct wait_party *party,
			   struct page *page)
{
	const struct profile_context *context = &query->profile->contexts.items[party->context];

	if (party->kind != WAKER_THREAD || !party->context)
		page__add(page, STYLE_PLAIN, "%s", waker_title(party->kind));
	else
		page__add(page, STYLE_PLAIN, "%s %s%s", id_text(context->tid).text, context->comm,
			  context->thread ? "" : " (outside)");
}

static void add_parties(const struct query *query, const struct wait_site *site,
			const wait_parties *parties, struct page *page)
{
	const size_t named =
		parties == &site->threads && parties->count > MOST_NAMED ? 1 : MOST_NAMED;

	for (size_t i = 0; i < MIN(parties->count, named); i++) {
		page__add(page, STYLE_PLAIN, "%s", i ? ", " : "");
		add_party_name(query, &parties->items[i], page);
		if (parties->count > 1 && parties == &site->wakers)
			page__add(page, STYLE_FAINT, " (%s)",
				  units_share(parties->items[i].ns, site->ns).text);
	}
	if (parties->count > named)
		page__add(page, STYLE_PLAIN, " and %s more",
			  units_count(parties->count - named).text);
}

static void begin_detail(const char *label, struct page *page)
{
	page__add(page, STYLE_FAINT, "%*s", DETAIL_COLUMN - 2, label);
	page__pad(page, DETAIL_COLUMN);
}

static void print_site(const struct report *report, const struct wait_site *site,
		       size_t stack_lines, struct page *page)
{
	const struct query *query = report->query;
	const uint64_t count = (uint64_t)llround(MIN(site->count, 1e18));

	page__add(page, STYLE_HEADING, "%*s  %s", DETAIL_COLUMN - 2, units_duration(site->ns).text,
		  activity_key(site->kind));
	if (site->names.lock_function &&
	    (site->kind != WAIT_LOCK || site->names.lock_is_machinery ||
	     wait_namer__has_corrected(&query->wait_namer, site->threads.items[0].stack)))
		page__add(page, STYLE_HEADING, " under %s", site->names.lock_function);
	page__add(page, STYLE_PLAIN, "%s: ", site->kind == WAIT_RUNNABLE ? ", for a CPU" : "");
	add_parties(query, site, &site->threads, page);
	page__line(page, STYLE_FAINT, "; %s wait%s, longest %s", units_count(count).text,
		   plural_s(count), units_duration(site->longest_ns).text);
	if (site->kind == WAIT_RUNNABLE)
		return;
	begin_detail("in", page);
	chain_print_stack(query->functions, site->threads.items[0].stack, stack_lines, page);
	begin_detail("ended by", page);
	add_parties(query, site, &site->wakers, page);
	page__end_line(page);
	if (site->wakers.items[0].stack) {
		begin_detail("from", page);
		chain_print_stack(query->functions, site->wakers.items[0].stack, stack_lines, page);
	}
}

static void print_idle_site(const struct query *query, const struct wait_site *site,
			    struct page *page)
{
	const struct profile_context *first =
		&query->profile->contexts.items[site->threads.items[0].context];

	page__add(page, STYLE_FAINT, "%*s  idle: ", DETAIL_COLUMN - 2,
		  units_duration(site->ns).text);
	if (site->threads.count > 1)
		page__add(page, STYLE_FAINT, "%zu threads (%s) in ", site->threads.count,
			  first->comm);
	else
		page__add(page, STYLE_FAINT, "%s %s in ", id_text(first->tid).text, first->comm);
	chain_print_stack(query->functions, site->threads.items[0].stack, 1, page);
}

static void print_idle(const struct report *report, size_t count, size_t lines, struct page *page)
{
	const size_t listed = count > lines ? lines - 1 : count;
	uint64_t rest_ns = report->waits.idle_ns;
	size_t done = 0;

	vector_for_each(site, &report->waits.sites)
		if (site->idle && done++ < listed) {
			print_idle_site(report->query, site, page);
			rest_ns -= site->ns;
		}
	if (count > listed)
		page__line(page, STYLE_FAINT, "%*s  idle: at %zu more places", DETAIL_COLUMN - 2,
			   units_duration(rest_ns).text, count - listed);
}

void print_waits(const struct report *report, size_t most_sites, size_t most_lines,
		 struct page *page)
{
	const size_t first_line = page->line_count;
	size_t idle_count = 0, shown = 0, rest = 0;
	uint64_t rest_ns = 0;

	vector_for_each(site, &report->waits.sites)
		idle_count += site->idle;
	const size_t idle_lines = MIN(idle_count, MIN(MOST_IDLE_LINES, most_lines / 4 + 1));

	vector_for_each(site, &report->waits.sites) {
		const size_t room = most_lines - (page->line_count - first_line) - idle_lines - 1;
		const size_t stack_lines = shown < 3 && room >= MOST_SITE_LINES ? 2 : 1;
		const bool is_slight = most_sites == ALL_ROWS && most_lines != SIZE_MAX &&
				       site->ns < report->stacks.total.value / NOTABLE_SHARE;

		if (site->idle)
			continue;
		if (rest || is_slight || shown == most_sites ||
		    room < (site->kind == WAIT_RUNNABLE ? 2 : 3 + 2 * stack_lines)) {
			rest++;
			rest_ns += site->ns;
			continue;
		}
		if (shown++)
			page__end_line(page);
		print_site(report, site, stack_lines, page);
	}
	if (rest)
		page__line(page, STYLE_FAINT, "%*s  at %s more place%s; -n 0 shows all",
			   DETAIL_COLUMN - 2, units_duration(rest_ns).text, units_count(rest).text,
			   plural_s(rest));
	print_idle(report, idle_count, idle_lines, page);
}

static void add_parties_json(const struct query *query, const char *key,
			     const wait_parties *parties, struct json *json)
{
	json__begin_array(json, key);
	vector_for_each(party, parties) {
		json__begin_object(json, NULL);
		json__string(json, "kind", waker_key(party->kind));
		if (party->context)
			json__thread(json, &query->profile->contexts.items[party->context]);
		json__count(json, "total_ns", party->ns);
		if (party->stack)
			json__stack(json, "stack", query, party->stack);
		json__end_object(json);
	}
	json__end_array(json);
}

void add_waits_json(const struct report *report, size_t most_sites, struct json *json)
{
	json__activities(json, "activity_ns", report->stats.activity_ns);
	json__count(json, "idle_ns", report->waits.idle_ns);
	json__begin_array(json, "waits");
	for (int idle = false; idle <= true; idle++)
		vector_for_each(site, &report->waits.sites) {
			if (site->idle != idle || !most_sites)
				continue;
			most_sites--;
			json__begin_object(json, NULL);
			json__string(json, "state", activity_key(site->kind));
			json__string(json, "lock_function", site->names.lock_function);
			json__bool(json, "idle", site->idle);
			json__count(json, "total_ns", site->ns);
			json__real(json, "count", round(site->count));
			json__count(json, "longest_ns", site->longest_ns);
			add_parties_json(report->query, "threads", &site->threads, json);
			add_parties_json(report->query, "wakers", &site->wakers, json);
			json__end_object(json);
		}
	json__end_array(json);
}
