#include "history.h"

void plugin_run(double milliseconds);
void TWINNED(relay)(void (*function)(double), double milliseconds);

static OWN_FRAME void TWINNED(plugin)(double milliseconds)
{
	WITNESS();
	witness_spin(milliseconds);
}

void plugin_run(double milliseconds)
{
	TWINNED(plugin)(milliseconds);
}

/* It refers to nothing, so it runs wherever its page is mapped. */
void TWINNED(relay)(void (*function)(double), double milliseconds)
{
	function(milliseconds);
	__asm__ volatile(""); /* No tail call. */
}
