#include "container/mounts.h"

#include <limits.h>
#include <stdbool.h>

#include "base/units.h"

static bool list_has(const char *list, const char *item)
{
	AUTO_FREE char *padded_list = string_format(",%s,", list);
	AUTO_FREE char *padded_item = string_format(",%s,", item);

	return strstr(padded_list, padded_item) != NULL;
}

/* mountinfo writes white space and backslashes as three octal digits. */
static char *unescape(const char *field)
{
	char *text = string_copy(field), *out = text;

	for (; *field; field++) {
		if (*field == '\\' && strspn(field + 1, "01234567") >= 3) {
			*out++ = (char)((field[1] & 7) << 6 | (field[2] & 7) << 3 | (field[3] & 7));
			field += 3;
		} else {
			*out++ = *field;
		}
	}
	*out = '\0';
	return text;
}

/* "ID PARENT DEVICE ROOT POINT OPTIONS [TAGS...] - TYPE SOURCE SUPER_OPTIONS" */
static void parse_mount(struct cgroup_mounts *mounts, char *line, const char *controller)
{
	char *tail = strstr(line, " - ");

	if (!tail)
		return;
	*tail = '\0';
	tail += strlen(" - ");
	for (int skipped = 0; skipped < 3; skipped++)
		strsep(&line, " ");
	const char *root = strsep(&line, " "), *point = strsep(&line, " ");
	const char *type = strsep(&tail, " ");

	strsep(&tail, " ");
	if (!point || !tail)
		return;
	if (*controller ? strcmp(type, "cgroup") == 0 && list_has(tail, controller)
			: strcmp(type, "cgroup2") == 0)
		vector_push(mounts, (struct cgroup_mount){ unescape(root), unescape(point) });
}

void cgroup_mounts__parse(struct cgroup_mounts *mounts, const char *mountinfo,
			  const char *controller)
{
	AUTO_FREE char *copy = string_copy(mountinfo);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		parse_mount(mounts, line, controller);
}

void cgroup_mounts__free(struct cgroup_mounts *mounts)
{
	vector_for_each(mount, mounts) {
		free(mount->root);
		free(mount->point);
	}
	vector_free(mounts);
}

int cgroup_membership_parse(const char *text, const char *controller, char **path)
{
	AUTO_FREE char *copy = string_copy(text);

	/* "ID:CONTROLLERS:PATH" */
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		const char *number = strsep(&line, ":"), *controllers = strsep(&line, ":");
		uint64_t id;

		if (!line || !list_has(controllers, controller) ||
		    !units_parse_count(number, &id) || id > INT_MAX)
			continue;
		if (path)
			*path = string_copy(line);
		return (int)id;
	}
	return -1;
}
