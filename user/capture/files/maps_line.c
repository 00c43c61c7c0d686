#include "capture/files/maps_line.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* /proc escapes only the newline. */
static void unescape(char *path)
{
	for (char *escape = path; (escape = strstr(escape, "\\012"));) {
		*escape++ = '\n';
		memmove(escape, escape + 3, strlen(escape + 3) + 1);
	}
}

/* "start-end perms offset major:minor inode   path" */
char *maps_line_parse(char *line, struct mapping_report *report, bool *is_code)
{
	report->start = strtoull(line, &line, 16);
	report->end = strtoull(line + (*line != 0), &line, 16);
	if (strnlen(line, 6) < 6)
		return NULL;
	*is_code = line[3] == 'x';
	report->is_shared = line[4] == 's';
	report->offset = strtoull(line + 6, &line, 16);
	const unsigned major = strtoul(line, &line, 16);

	report->device = makedev(major, strtoul(line + (*line != 0), &line, 16));
	report->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	unescape(line);
	return line;
}
