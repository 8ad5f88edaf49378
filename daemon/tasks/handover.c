#include "daemon/tasks/handover.h"

#include "agents/itt/protocol.h"
#include "libop/cleanup.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

#define MAX_FILES 1024
/* Clear of the numbers that shell scripts use for themselves. */
#define LOWEST_DESCRIPTOR 64

int opd_handover_open(struct opd_handover *handover, struct op_error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return op_fail(err, errno, "cannot make a socket for tasks");
	OP_AUTO_CLOSE int low = ends[1];
	*handover = (struct opd_handover){
		.is_open = true,
		.ours = ends[0],
		.theirs = fcntl(low, F_DUPFD, LOWEST_DESCRIPTOR),
	};
	struct stat status;
	if (handover->theirs < 0 || fstat(handover->theirs, &status) < 0)
		return op_fail(err, errno, "cannot pass on a socket for tasks");
	char text[64];
	snprintf(text, sizeof(text), "%d:%ju", handover->theirs,
		 (uintmax_t)status.st_ino);
	return setenv(ITT_SOCKET_VARIABLE, text, 1) ? op_out_of_memory(err) : 0;
}

void opd_handover_close(struct opd_handover *handover)
{
	if (!handover->is_open)
		return;
	op_close_at(&handover->ours);
	op_close_at(&handover->theirs);
	OP_EACH(file, &handover->files)
		close(file->fd);
	op_array_free(&handover->files);
	handover->is_open = false;
}

static int remove_file(struct opd_handover *handover, size_t index)
{
	struct opd_left_file *file = &handover->files.items[index];
	int fd = file->fd;
	memmove(file, file + 1,
		(--handover->files.count - index) * sizeof(*file));
	return fd;
}

static void keep(struct opd_handover *handover, int fd)
{
	struct stat status;
	if (handover->files.count == MAX_FILES)
		close(remove_file(handover, 0));
	if (fstat(fd, &status) < 0 ||
	    !OP_APPEND(&handover->files,
		       (struct opd_left_file){
			       { status.st_dev, status.st_ino, 0 }, fd }))
		close(fd);
}

static bool receive(struct opd_handover *handover)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_LEN(sizeof(int))];
	} control;
	char byte;
	struct iovec data = { &byte, 1 };
	/* With room for exactly one descriptor, the kernel closes any more. */
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control.bytes) };
	if (recvmsg(handover->ours, &message,
		    MSG_DONTWAIT | MSG_CMSG_CLOEXEC) <= 0)
		return false;
	if (message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS) {
		int fd;
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
		keep(handover, fd);
	}
	return true;
}

int opd_handover_take(struct opd_handover *handover,
		      const struct opd_inode *inode)
{
	for (size_t i = 0; handover->is_open && i < MAX_FILES; i++)
		if (!receive(handover))
			break;
	OP_EACH(file, &handover->files)
		if (file->inode.device == inode->device &&
		    file->inode.number == inode->number)
			return remove_file(handover,
					   file - handover->files.items);
	return -1;
}
