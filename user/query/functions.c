#include "query/functions.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/string_pool.h"
#include "query/short_paths.h"
#include "query/words.h"

/* A location's frames. It is small, since every frame of every stack looks one up. */
struct resolved_location {
	uint32_t first, count; /* In `frames`; no count means not yet. */
};

struct functions {
	const struct profile *profile;
	enum name_style style;
	struct trait_finder traits;
	const char *revealed;
	struct short_paths sources;
	size_t sources_noted; /* So many locations' files are among them. */
	struct string_pool names;
	struct table shown_names; /* By symbol, so that each is demangled once. */
	struct table ids;	  /* By name and module. */
	VECTOR(struct function *) all;
	VECTOR(struct resolved_location) locations;
	VECTOR(struct profile_location) originals; /* As they were at the last catching up. */
	struct frame_list frames;
	uint32_t end_markers[STACK_END_COUNT], wait_markers[WAIT_KIND_COUNT];
};

struct functions *functions__new(const struct profile *profile, enum name_style style,
				 const struct folding *folding)
{
	struct functions *functions = NEW(struct functions);
	struct function *blank = NEW(struct function);

	*blank = (struct function){ .kind = FUNCTION_MARKER,
				    .name = "",
				    .bare_name = "",
				    .module = "",
				    .short_module = "",
				    .file = "" };
	functions->profile = profile;
	functions->style = style;
	functions->traits = (struct trait_finder){ .profile = profile, .folding = folding };
	vector_push(&functions->all, blank);
	vector_resize(&functions->locations, profile->locations.count);
	return functions;
}

void functions__free(struct functions *functions)
{
	if (!functions)
		return;
	vector_for_each(function, &functions->all)
		free(*function);
	vector_free(&functions->all);
	vector_free(&functions->locations);
	vector_free(&functions->originals);
	vector_free(&functions->frames);
	trait_finder__free(&functions->traits);
	short_paths__free(&functions->sources);
	table__free(&functions->ids);
	table__free(&functions->shown_names);
	string_pool__free(&functions->names);
	free(functions);
}

uint32_t functions__limit(const struct functions *functions)
{
	return functions->all.count;
}

const struct function *functions__get(const struct functions *functions, uint32_t id)
{
	return functions->all.items[id];
}

static const char *source_of(const struct profile_module *module, const struct profile_frame *frame)
{
	return *frame->file ? frame->file : module->path;
}

static const char *shorten_source(struct functions *functions, const char *path)
{
	const struct profile *profile = functions->profile;

	while (functions->sources_noted < profile->locations.count) {
		const struct profile_location *location =
			&profile->locations.items[functions->sources_noted++];
		const struct profile_module *module = &profile->modules.items[location->module];

		for (uint32_t i = 0; module->kind == MODULE_SOURCE && i < location->frame_count;
		     i++)
			short_paths__add(
				&functions->sources,
				source_of(module,
					  &profile->frames.items[location->first_frame + i]));
	}
	short_paths__add(&functions->sources, path);
	return short_paths__find(&functions->sources, path);
}

static void complete_names(struct functions *functions, struct function *function)
{
	function->bare_name = function->name;
	function->short_module = function->language ? shorten_source(functions, function->module)
						    : path_base(function->module);
	if (!function->language || !*function->module || !name_is_anonymous(function->name))
		return;
	AUTO_FREE char *name = string_format("%s in %s", function->name, function->short_module);

	function->name = string_pool__keep(&functions->names, name);
}

/* The name must be in the pool, and the module the profile's own string. */
static uint32_t intern(struct functions *functions, struct function wanted)
{
	uint64_t *id =
		table__slot(&functions->ids, (uintptr_t)wanted.name, (uintptr_t)wanted.module);

	if (!*id) {
		struct function *function = NEW(struct function);

		*function = wanted;
		complete_names(functions, function);
		*id = functions->all.count;
		vector_push(&functions->all, function);
	}
	if (!*functions->all.items[*id]->file)
		functions->all.items[*id]->file = wanted.file;
	return *id;
}

static const char *shown_name(struct functions *functions, const char *symbol)
{
	uint64_t *known = table__slot(&functions->shown_names, (uintptr_t)symbol, 0);

	if (!*known) {
		AUTO_FREE char *readable = demangle(symbol, functions->style);

		*known = string_pool__intern(&functions->names,
					     readable && *readable ? readable : symbol);
	}
	return string_pool__get(&functions->names, *known);
}

static const char *name_by_address(struct functions *functions, const char *module,
				   const struct profile_location *location)
{
	AUTO_FREE char *name =
		string_format("%s+0x%" PRIx64, *module ? path_base(module) : "[unknown]",
			      location->function_start ?: location->address);

	return string_pool__keep(&functions->names, name);
}

static struct function native_function(struct functions *functions,
				       const struct profile_location *location,
				       const struct profile_frame *frame)
{
	const struct profile_module *module = &functions->profile->modules.items[location->module];

	return (struct function){
		.kind = *frame->symbol ? FUNCTION_NAMED : FUNCTION_UNNAMED,
		.kernel = module->kind == MODULE_KERNEL,
		.name = *frame->symbol ? shown_name(functions, frame->symbol)
				       : name_by_address(functions, module->path, location),
		.module = module->path,
		.file = frame->file,
	};
}

/* A runtime's names are never mangled, and its addresses tell nothing apart. */
static struct function language_function(struct functions *functions,
					 const struct profile_module *module,
					 const struct profile_frame *frame)
{
	const char *language = *module->language ? module->language : "interpreted";
	const bool is_named = *frame->symbol;
	AUTO_FREE char *unnamed = is_named ? NULL : string_format("[unnamed %s code]", language);
	const char *source =
		is_named ? source_of(module, frame) : functions__get(functions, 0)->module;

	return (struct function){
		.kind = is_named ? FUNCTION_NAMED : FUNCTION_UNNAMED,
		.name = string_pool__keep(&functions->names, unnamed ?: frame->symbol),
		.language = language,
		.module = source,
		.file = source,
	};
}

static void resolve(struct functions *functions, uint32_t id)
{
	static const struct profile_frame nameless = { .symbol = "", .file = "" };
	const struct profile *profile = functions->profile;
	const struct profile_location *location = &profile->locations.items[id];
	const struct profile_module *module = &profile->modules.items[location->module];
	const uint32_t count = MAX(location->frame_count, 1);

	functions->locations.items[id] = (struct resolved_location){
		.first = functions->frames.count,
		.count = count,
	};
	for (uint32_t i = 0; i < count; i++) {
		const struct profile_frame *source =
			location->frame_count ? &profile->frames.items[location->first_frame + i]
					      : &nameless;
		const unsigned traits =
			trait_finder__find(&functions->traits, location->module, source->file);
		struct function function = traits & TRAIT_LANGUAGE
						   ? language_function(functions, module, source)
						   : native_function(functions, location, source);

		function.library = traits & TRAIT_LIBRARY;
		const struct function_frame frame = {
			.function = intern(functions, function),
			.location = id,
			.symbol = source->symbol,
			.file = function.file,
			.line = source->line,
			.inlined = i + 1 < count,
			.traits = traits,
		};

		vector_push(&functions->frames, frame);
	}
}

void functions__catch_up(struct functions *functions)
{
	const struct profile *profile = functions->profile;

	vector_resize(&functions->locations, profile->locations.count);
	vector_resize(&functions->originals, profile->locations.count);
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct profile_location *now = &profile->locations.items[i];
		struct profile_location *then = &functions->originals.items[i];

		if (now->first_frame != then->first_frame ||
		    now->frame_count != then->frame_count ||
		    now->function_start != then->function_start)
			functions->locations.items[i].count = 0;
		*then = *now;
	}
}

static inline void add_location(struct functions *functions, uint32_t location,
				struct frame_list *frames)
{
	const struct resolved_location *known = &functions->locations.items[location];

	if (!known->count)
		resolve(functions, location);
	vector_reserve(frames, frames->count + known->count);
	for (uint32_t i = 0; i < known->count; i++)
		frames->items[frames->count++] = functions->frames.items[known->first + i];
}

void functions__add_location(struct functions *functions, uint32_t location,
			     struct frame_list *frames)
{
	add_location(functions, location, frames);
}

static void add_marker(struct frame_list *frames, uint32_t function)
{
	vector_push(frames,
		    (struct function_frame){ .function = function, .symbol = "", .file = "" });
}

static void list_frames(struct functions *functions, uint32_t stack, unsigned activity,
			struct frame_list *frames)
{
	const struct profile_stack *stacks = functions->profile->stacks.items;
	const enum stack_end end = stacks[stack].end;
	const bool is_empty = !stacks[stack].parent;

	frames->count = 0;
	if (activity != ACTIVITY_RUNNING)
		add_marker(frames, functions__wait_marker(functions, activity));
	for (; stacks[stack].parent; stack = stacks[stack].parent)
		add_location(functions, stacks[stack].location, frames);
	if (stack_end__is_cut(end) || is_empty)
		add_marker(frames, functions__end_marker(functions, end));
}

/* Past the outermost revealed frame from `first` up to `end`; `first` if there is none. */
static size_t end_of_revealed(const struct functions *functions, const struct frame_list *frames,
			      size_t first, size_t end)
{
	while (end > first && functions__get(functions, frames->items[end - 1].function)->name !=
				      functions->revealed)
		end--;
	return end;
}

static void fold(const struct functions *functions, struct frame_list *frames)
{
	trait_sets present = 0;
	size_t kept = 0;

	vector_for_each(frame, frames)
		present |= (trait_sets)1 << frame->traits;
	const unsigned hidden = folding__hidden_traits(functions->traits.folding, present);

	if (!hidden)
		return;
	/* Each turn takes a run of frames to fold, and the one to keep that follows it. */
	for (size_t first = 0, end = 0; first < frames->count; first = ++end) {
		while (end < frames->count && (frames->items[end].traits & hidden))
			end++;
		const size_t spared = functions->revealed
					      ? end_of_revealed(functions, frames, first, end)
					      : first;

		for (size_t i = first; i <= end && i < frames->count; i++)
			if (i < spared || i == end)
				frames->items[kept++] = frames->items[i];
			else if (kept)
				frames->items[kept - 1].inlined &= frames->items[i].inlined;
	}
	frames->count = kept;
}

void functions__reveal(struct functions *functions, const char *name)
{
	functions->revealed = string_pool__keep(&functions->names, name);
}

void functions__expand_all(struct functions *functions, uint32_t stack, struct frame_list *frames)
{
	list_frames(functions, stack, ACTIVITY_RUNNING, frames);
}

void functions__expand_activity(struct functions *functions, uint32_t stack, unsigned activity,
				struct frame_list *frames)
{
	list_frames(functions, stack, activity, frames);
	fold(functions, frames);
}

void functions__expand(struct functions *functions, uint32_t stack, struct frame_list *frames)
{
	functions__expand_activity(functions, stack, ACTIVITY_RUNNING, frames);
}

size_t functions__first_user_frame(const struct functions *functions,
				   const struct frame_list *frames)
{
	for (size_t i = 0; i < frames->count; i++)
		if (frames->items[i].location &&
		    !functions__get(functions, frames->items[i].function)->kernel)
			return i;
	/* A marker of a wait is the only one that has frames outside it. */
	return frames->count > 1 && !frames->items[0].location;
}

static uint32_t new_marker(struct functions *functions, enum function_kind kind, const char *prefix,
			   const char *text)
{
	AUTO_FREE char *name = string_format("[%s%s]", prefix, text);

	return intern(functions,
		      (struct function){ .kind = kind,
					 .name = string_pool__keep(&functions->names, name),
					 .module = functions__get(functions, 0)->module,
					 .file = "" });
}

uint32_t functions__end_marker(struct functions *functions, enum stack_end end)
{
	uint32_t *id = &functions->end_markers[end];

	if (!*id && stack_end__is_cut(end))
		*id = new_marker(functions, FUNCTION_CUT, "cut: ", stack_end_title(end));
	else if (!*id)
		*id = new_marker(functions, FUNCTION_MARKER, "", "no stack");
	return *id;
}

uint32_t functions__wait_marker(struct functions *functions, enum wait_kind kind)
{
	uint32_t *id = &functions->wait_markers[kind];

	if (!*id)
		*id = new_marker(functions, FUNCTION_MARKER, "waiting: ", activity_key(kind));
	return *id;
}

size_t length_without_clone_suffix(const char *name)
{
	static const char *const suffixes[] = { ".isra.",      ".constprop.", ".part.",
						".cold",       ".lto_priv.",  ".llvm.",
						".localalias", ".__uniq.",    " [clone " };
	size_t length = strlen(name);

	for (size_t i = 0; length && i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(name + 1, suffixes[i]);

		/* Go's "main.coldStart" has no suffix. */
		if (suffix && !isalpha((unsigned char)suffix[strlen(suffixes[i])]))
			length = MIN(length, (size_t)(suffix - name));
	}
	return length;
}
