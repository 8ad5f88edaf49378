#include "daemon/fetch.h"

#include "daemon/procfs.h"
#include "libop/cleanup.h"
#include "libop/extent.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define MAX_SIZE (512 << 20)
#define STALL_MS 500
#define MAX_ROUNDS 4

/* If it hangs, it must not hold the session's lock or anyone's pipe. */
static void close_all_but(int one, int other)
{
	OP_AUTO_ARRAY opd_ids fds = { 0 };
	opd_procfs_list_descriptors(getpid(), &fds);
	OP_EACH(fd, &fds)
		if ((int)*fd != one && (int)*fd != other)
			close((int)*fd);
}

static bool copy_file(int fd, const struct stat *status, int copy)
{
	struct op_extent contents = op_extent_of_file(fd, status->st_size);
	const struct timespec times[] = { status->st_atim, status->st_mtim };
	return status->st_size <= MAX_SIZE && op_extent_copy(&contents, copy) &&
	       fchmod(copy, status->st_mode & 0777) == 0 &&
	       futimens(copy, times) == 0;
}

static bool await_copy(int done, int copy, struct stat *status)
{
	off_t size = 0;
	for (int round = 0; round < MAX_ROUNDS; round++) {
		char byte;
		if (poll(&(struct pollfd){ done, POLLIN, 0 }, 1, STALL_MS) > 0)
			return read(done, &byte, 1) == 1 &&
			       fstat(copy, status) == 0;
		if (fstat(copy, status) < 0 || status->st_size == size)
			break;
		size = status->st_size;
	}
	return false;
}

int opd_fetch(const char *path, const struct opd_inode *inode,
	      const struct opd_site *site, struct stat *status)
{
	OP_AUTO_CLOSE int copy =
		(int)syscall(SYS_memfd_create, "copy", MFD_CLOEXEC);
	int ends[2];
	if (copy < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	OP_AUTO_CLOSE int done = ends[0];
	pid_t child = fork();
	if (child == 0) {
		close_all_but(copy, ends[1]);
		int fd = opd_mapped_file_await(path, inode, site, status);
		_exit(fd < 0 || !copy_file(fd, status, copy) ||
		      write(ends[1], "", 1) < 0);
	}
	close(ends[1]);
	if (child < 0)
		return -1;
	bool whole = await_copy(done, copy, status);
	kill(child, SIGKILL);
	/* Not even that ends a request that the server has taken. */
	for (int tries = 0; tries < 50 && waitpid(child, NULL, WNOHANG) == 0;
	     tries++)
		poll(NULL, 0, 1);
	return whole ? op_take_fd(&copy) : -1;
}
