#include "daemon/uevent.h"

#include "libop/cleanup.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
/* After sys/socket.h, which old versions of it need. */
#include <linux/netlink.h>

#define KERNEL_GROUP 1

int opd_uevent_open(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK,
				       .nl_groups = KERNEL_GROUP };
	OP_AUTO_CLOSE int fd =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
		       NETLINK_KOBJECT_UEVENT);
	if (fd < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	return op_take_fd(&fd);
}

bool opd_uevent_modules_changed(int fd)
{
	bool changed = false;
	char start[32] = ""; /* of "ACTION@PATH" */
	while (recv(fd, start, sizeof(start) - 1, 0) >= 0)
		changed |= strstr(start, "@/module/") != NULL;
	return changed || errno == ENOBUFS;
}
