/*
 * The debuginfod servers that the system configures. A login shell puts them in the environment,
 * which is all that libdebuginfod reads, but sudo clears that.
 */
#pragma once

#include <stdbool.h>

/* Sets DEBUGINFOD_URLS from /etc/debuginfod, unless it is set, even to nothing. Call it before any
 * thread starts. */
void system_servers_adopt(void);
/* Leaves the environment as it was given, for a command that is about to be run. */
void system_servers_disown(void);
/* Notes that a request timed out. Nobody asked for adopted servers, so that no command should wait
 * for them again, they are not adopted for the next ten minutes. */
void system_servers_note_silence(void);

/* Whether any server is to be asked, by either means. */
bool debuginfod_has_servers(void);
/* As debuginfod-client-config(7) describes. The caller frees it. */
char *debuginfod_cache_folder(void);
