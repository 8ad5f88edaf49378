/* faults PAGES: touch that many new pages, pausing once in each hundred. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long size = sysconf(_SC_PAGESIZE);
	long pages = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	volatile char *page = mmap(NULL, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (long i = 0; i < pages; i++) {
		*page = 1;
		madvise((void *)page, size, MADV_DONTNEED);
		if (i % 100 == 0)
			usleep(1);
	}
	return 0;
}
