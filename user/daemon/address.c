#include "daemon/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"

static bool parse_host(char *host, uint16_t port, union address *address)
{
	const size_t length = strlen(host);

	if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
		host[length - 1] = 0;
		address->v6 = (struct sockaddr_in6){ AF_INET6, .sin6_port = htons(port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4 = (struct sockaddr_in){ AF_INET, htons(port),
					    .sin_addr = { htonl(INADDR_LOOPBACK) } };
	return !length || strcasecmp(host, "localhost") == 0 ||
	       inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

bool address__parse(const char *text, union address *address)
{
	const char *colon = strrchr(text, ':');
	AUTO_FREE char *host = string_copy_n(text, colon ? colon - text : 0);
	uint64_t port;

	return units_parse_count(colon ? colon + 1 : text, &port) && port <= UINT16_MAX &&
	       parse_host(host, port, address);
}

bool address__is_loopback(const union address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

char *address__format(const union address *address)
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET6)
		return string_format(
			"[%s]:%u", inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
			ntohs(address->v6.sin6_port));
	return string_format("%s:%u", inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
			     ntohs(address->v4.sin_port));
}

int address__listen(union address *address)
{
	AUTO_FREE char *text = address__format(address);
	AUTO_CLOSE int fd =
		socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(*address);
	const int on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
	    bind(fd, &address->any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
	    getsockname(fd, &address->any, &size) != 0)
		return log_error(-errno, "cannot listen on %s: %m. Choose another --listen.", text);
	return take_fd(&fd);
}

bool host_is_loopback(const char *host)
{
	AUTO_FREE char *without_port = string_copy(host);
	union address address;

	if (strchr(host, ':') && address__parse(host, &address))
		return address__is_loopback(&address);
	return parse_host(without_port, 0, &address) && address__is_loopback(&address);
}
