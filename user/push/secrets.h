/* A server's credentials and headers, from their files. No message ever quotes them. */
#pragma once

#include "base/buffer.h"
#include "push/options.h"

/* Zeroed, it has none. */
struct secrets {
	VECTOR(char *) headers; /* "Name: value" */
	char *user_and_password;
};

void secrets__free(struct secrets *secrets);

/* These add to `secrets`, or say in `problem` what is wrong and how to mend it. */
bool secrets__read(struct secrets *secrets, const struct push_server *server,
		   struct buffer *problem);
bool secrets__parse_credentials(struct secrets *secrets, struct buffer *text,
				struct buffer *problem);
bool secrets__parse_headers(struct secrets *secrets, struct buffer *text, struct buffer *problem);
