/* Loads a large table and frees it. Then it serves requests, and leaks a reply at each failure. */
#include <stdlib.h>
#include <unistd.h>

static void load_table(void)
{
	char *parts[50];

	for (int i = 0; i < 50; i++) {
		parts[i] = malloc(1 << 20);
		usleep(10000);
	}
	for (int i = 0; i < 50; i++)
		free(parts[i]);
}

static void serve(int number)
{
	char *request = malloc(4096);
	char *reply = malloc(16384);

	usleep(500);
	free(request);
	if (number % 4 == 0)
		return; /* The request failed. */
	free(reply);
}

int main(void)
{
	load_table();
	for (int i = 0; i < 1000; i++)
		serve(i);
	return 0;
}
