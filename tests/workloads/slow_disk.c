/* For LD_PRELOAD: a sync renames $SLOW_DISK/hold to held, and lasts until that
 * goes. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fdatasync(int fd)
{
	const char *path = getenv("SLOW_DISK");
	int dir = path ? open(path, O_RDONLY | O_DIRECTORY) : -1;
	if (renameat(dir, "hold", dir, "held") == 0)
		while (faccessat(dir, "held", F_OK, 0) == 0)
			usleep(10000);
	close(dir);
	return fsync(fd);
}
