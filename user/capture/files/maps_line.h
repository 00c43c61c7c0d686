/* A line of /proc/PID/maps, whose path is the profiled program's choice. */
#pragma once

#include "capture/reorder_queue.h"

/* The mapping's path, within `line`, which it changes; NULL if that is too short. */
char *maps_line_parse(char *line, struct mapping_report *report, bool *is_code);
