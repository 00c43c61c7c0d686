/* Counts the different words on standard input. It is slow, because its hash table is too small. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef BUCKETS
#define BUCKETS 2048
#endif

struct word {
	struct word *next;
	char text[64];
};

static struct word *table[BUCKETS];

static unsigned hash(const char *text)
{
	unsigned sum = 0;

	while (*text)
		sum = sum * 31 + (unsigned char)*text++;
	return sum;
}

/* Returns 1 if the word is new. */
__attribute__((noinline)) static int add_word(const char *text)
{
	struct word **bucket = &table[hash(text) % BUCKETS];
	struct word *word;

	for (word = *bucket; word; word = word->next)
		if (strcmp(word->text, text) == 0)
			return 0;
	word = malloc(sizeof(*word));
	if (!word)
		abort();
	strcpy(word->text, text);
	word->next = *bucket;
	*bucket = word;
	return 1;
}

int main(void)
{
	char text[64];
	int different = 0;

	while (scanf("%63s", text) == 1)
		different += add_word(text);
	printf("%d different words\n", different);
	return 0;
}
