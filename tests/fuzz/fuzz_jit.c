/* Perf maps and jitdumps as they grow, and /proc/PID/cgroup. */
#include "daemon/cgroups.h"
#include "daemon/jit/listing.h"
#include "libop/cleanup.h"
#include "libop/file.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up_all(const struct opd_listing *listing)
{
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	char name[OPD_MAX_JIT_NAME + 1];
	struct opd_jit_line line;
	OP_EACH(load, &listing->loads.all) {
		uint64_t last = load->start + load->size - 1;
		const struct opd_load *found = opd_loads_find(
			&listing->loads, last, UINT64_MAX, UINT64_MAX);
		if (found && last - found->start >= found->size)
			abort();
		opd_listing_name(listing, load, name);
		if (opd_listing_line(listing, load, last, &storage, &line) &&
		    (line.start > last || line.end - 1 < last))
			abort();
	}
}

static void read_as(const struct opd_listing_format *format, const void *header,
		    size_t header_size, const uint8_t *data, size_t size)
{
	struct opd_listing listing;
	opd_listing_init(&listing, format, memfd_create("list", 0));
	if (op_write_all(listing.fd, header, header_size, -1) < 0 ||
	    op_write_all(listing.fd, data, size / 2, -1) < 0)
		abort();
	opd_listing_update(&listing, UINT64_MAX, SIZE_MAX);
	if (op_write_all(listing.fd, data + size / 2, size - size / 2, -1) < 0)
		abort();
	listing.complete = true;
	opd_listing_update(&listing, UINT64_MAX, SIZE_MAX);
	opd_loads_prune(&listing.loads, UINT64_MAX);
	look_up_all(&listing);
	opd_listing_release(&listing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t header[] = { 0x4A695444, 1, 40, 0 };
	read_as(&opd_perf_map, "", 0, data, size);
	read_as(&opd_jitdump, "", 0, data, size);
	read_as(&opd_jitdump, header, sizeof(header), data, size);
	OP_AUTO_FREE char *text = strndup((const char *)data, size);
	opd_cgroups_choose(text);
	return 0;
}
