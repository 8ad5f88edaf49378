#include "daemon/perf/ring.h"

#include <sys/mman.h>
#include <unistd.h>

uint64_t opd_page_size(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

int opd_ring_map(struct opd_ring *ring, int fd, uint64_t size)
{
	void *memory = mmap(NULL, opd_page_size() + size,
			    PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return -1;
	*ring = (struct opd_ring){ .control = memory,
				   .data = (const uint8_t *)memory +
					   opd_page_size(),
				   .size = size };
	return 0;
}

void opd_ring_unmap(struct opd_ring *ring)
{
	if (ring->control)
		munmap(ring->control, opd_page_size() + ring->size);
	ring->control = NULL;
}
