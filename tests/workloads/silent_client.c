/*
 * silent_client SOCKET: open many connections that say nothing, nonsense, or
 * never read their reply. Prints "connected", then waits to be killed.
 */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static const char long_request[4096] = "dump";
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "%s",
		 argv[argc - 1]);
	for (int i = 0; i < 60; i++) {
		int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
		if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
			return 1;
		if (i == 0)
			send(fd, "status", 6, MSG_NOSIGNAL);
		if (i == 1)
			send(fd, "nonsense", 8, MSG_NOSIGNAL);
		if (i == 2)
			send(fd, long_request, sizeof(long_request),
			     MSG_NOSIGNAL);
	}
	puts("connected");
	fflush(stdout);
	return pause();
}
