#include "daemon/perf/beacon.h"

#include "daemon/perf/open.h"
#include "libop/cleanup.h"

#include <sys/prctl.h>

int opd_beacon_open(struct opd_beacon *beacon, struct op_error *err)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config =
						PERF_COUNT_SW_EMULATION_FAULTS,
					.sample_type = PERF_SAMPLE_TIME,
					.exclude_kernel = 1,
					.comm = 1,
					.sample_id_all = 1 };
	/* The mapping keeps the event alive. */
	OP_AUTO_CLOSE int fd = opd_perf_open(&attr, 0, -1);
	if (fd < 0 || opd_ring_map(&beacon->ring, fd, opd_page_size()) < 0)
		return op_fail(err, errno, "cannot read the kernel's clock");
	return 0;
}

void opd_beacon_close(struct opd_beacon *beacon)
{
	opd_ring_unmap(&beacon->ring);
}

uint64_t opd_beacon_read(struct opd_beacon *beacon)
{
	struct opd_ring *ring = &beacon->ring;
	char name[16];
	/* Taking the same name again is reported like any other renaming. */
	if (prctl(PR_GET_NAME, name) < 0 || prctl(PR_SET_NAME, name) < 0 ||
	    !opd_ring_refresh(ring))
		return 0;
	/* The time ends the record; being aligned, it does not wrap. */
	uint64_t time;
	memcpy(&time,
	       ring->data + ((ring->head - sizeof(time)) & (ring->size - 1)),
	       sizeof(time));
	ring->tail = ring->head;
	opd_ring_release(ring);
	return time;
}
