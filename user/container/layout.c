#include "container/layout.h"

#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "container/container.h"

struct part {
	const char *text;
	size_t length;
};

struct pattern {
	const char *parent; /* NULL for any. */
	const char *prefix;
	const char *runtime;
	bool is_name;
};

/* The first that fits is taken. The systemd driver adds ".scope" to the same names. */
static const struct pattern patterns[] = {
	{ NULL, "docker-", "docker", false },
	{ "docker", "", "docker", false },
	{ NULL, "libpod-", "podman", false },
	{ NULL, "libpod-payload-", "podman", false },
	{ NULL, "crio-", "cri-o", false },
	{ NULL, "cri-containerd-", "containerd", false },
	{ NULL, "cri-containerd:", "containerd", false },
	{ NULL, "nerdctl-", "containerd", false },
	{ NULL, "", "", false },
	{ NULL, "lxc.payload.", "lxc", true },
	{ "lxc.payload", "", "lxc", true },
	{ "lxc", "", "lxc", true },
};

/* The part that follows `*position`, which then moves to its end. Empty at the path's end. */
static struct part next_part(const char *path, size_t *position)
{
	const char *start = path + *position + strspn(path + *position, "/");
	const struct part part = { start, strcspn(start, "/") };

	*position = start + part.length - path;
	return part;
}

static bool part__is(struct part part, const char *text)
{
	return part.length == strlen(text) && memcmp(part.text, text, part.length) == 0;
}

static bool part__drop_prefix(struct part *part, const char *prefix)
{
	const size_t length = strlen(prefix);

	if (part->length < length || memcmp(part->text, prefix, length) != 0)
		return false;
	part->text += length;
	part->length -= length;
	return true;
}

static bool part__drop_suffix(struct part *part, const char *suffix)
{
	const size_t length = strlen(suffix);

	if (part->length < length ||
	    memcmp(part->text + part->length - length, suffix, length) != 0)
		return false;
	part->length -= length;
	return true;
}

/* A runtime on the cgroupfs driver takes systemd's "slice:prefix:id" as a plain name. */
static void part__drop_slice(struct part *part)
{
	static const char separator[] = ".slice:";
	const char *found = memmem(part->text, part->length, separator, strlen(separator));

	if (found) {
		part->length -= found - part->text;
		part->text = found;
		part__drop_prefix(part, separator);
	}
}

static bool pattern__fits(const struct pattern *pattern, struct part parent, struct part *id)
{
	if (pattern->parent && !part__is(parent, pattern->parent))
		return false;
	if (pattern->is_name)
		return part__drop_prefix(id, pattern->prefix) && id->length &&
		       id->length <= NAME_MAX;
	part__drop_slice(id);
	part__drop_suffix(id, ".scope");
	return part__drop_prefix(id, pattern->prefix) && is_generated_id(id->text, id->length);
}

bool layout_next_mark(const char *path, struct layout_mark *mark)
{
	struct part parent = { "", 0 };

	for (struct part part; (part = next_part(path, &mark->end)).length; parent = part) {
		for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
			struct part id = part;

			if (!pattern__fits(&patterns[i], parent, &id))
				continue;
			memcpy(mark->id, id.text, id.length);
			mark->id[id.length] = '\0';
			mark->runtime = patterns[i].runtime;
			mark->is_name = patterns[i].is_name;
			return true;
		}
	}
	return false;
}

char *layout_unit(const char *path)
{
	static const char *const kinds[] = { ".service", ".scope", ".socket", ".mount", ".swap" };
	struct part unit = { "", 0 };
	size_t position = 0;

	for (struct part part; (part = next_part(path, &position)).length;) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			struct part stem = part;

			if (part__drop_suffix(&stem, kinds[i]) && stem.length)
				unit = part;
		}
	}
	/* systemd escapes the names that could clash with a controller's files. */
	part__drop_prefix(&unit, "_");
	return unit.length ? string_copy_n(unit.text, unit.length) : NULL;
}

bool layout_user(const char *path, uint32_t *uid)
{
	size_t position = 0;
	const struct part first = next_part(path, &position);
	struct part second = next_part(path, &position);
	uint64_t number;

	if (!part__is(first, "user.slice") || !part__drop_prefix(&second, "user-") ||
	    !part__drop_suffix(&second, ".slice"))
		return false;
	AUTO_FREE char *digits = string_copy_n(second.text, second.length);

	if (!units_parse_count(digits, &number) || number > UINT32_MAX)
		return false;
	*uid = number;
	return true;
}

static bool starts_with_parts(const char *path, const char *parts, size_t length)
{
	return strncmp(path, parts, length) == 0 && (path[length] == '/' || !path[length]);
}

size_t layout_match(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	while (length && ancestor[length - 1] == '/')
		length--;
	if (!length)
		return 0;
	if (*ancestor == '/')
		return starts_with_parts(path, ancestor, length) ? length : 0;
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
		if (starts_with_parts(slash + 1, ancestor, length))
			return slash + 1 + length - path;
	return 0;
}
