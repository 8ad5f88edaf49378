#include "libop/extent.h"

#include "libop/file.h"

#include <unistd.h>

#define COPY_CHUNK (UINT64_C(1) << 18)

static bool holds(const struct op_extent *extent, uint64_t offset,
		  uint64_t size)
{
	errno = ENODATA;
	return offset <= extent->size && size <= extent->size - offset;
}

bool op_extent_read(const struct op_extent *extent, uint64_t offset,
		    void *bytes, size_t size)
{
	if (!holds(extent, offset, size))
		return false;
	offset += extent->start;
	if (extent->memory) {
		memcpy(bytes, extent->memory + offset, size);
		return true;
	}
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(extent->fd, (char *)bytes + done,
				    size - done, (off_t)(offset + done));
		if (got == 0 || (got < 0 && errno != EINTR))
			return false;
		done += OP_MAX(got, 0);
	}
	return true;
}

bool op_extent_load(const struct op_extent *extent, uint64_t offset,
		    uint64_t size, struct op_buffer *out)
{
	out->size = 0;
	if (!holds(extent, offset, size) || size > SIZE_MAX / 2)
		return false;
	uint8_t *room = op_buffer_extend(out, size);
	if (room && op_extent_read(extent, offset, room, size))
		return true;
	out->size = 0;
	return false;
}

static bool is_zeros(const struct op_buffer *chunk)
{
	return !chunk->bytes[0] &&
	       memcmp(chunk->bytes, chunk->bytes + 1, chunk->size - 1) == 0;
}

bool op_extent_copy(const struct op_extent *extent, int fd)
{
	OP_AUTO_BUFFER struct op_buffer chunk = { 0 };
	for (uint64_t done = 0; done < extent->size; done += chunk.size)
		if (!op_extent_load(extent, done,
				    OP_MIN(extent->size - done, COPY_CHUNK),
				    &chunk) ||
		    (!is_zeros(&chunk) &&
		     op_write_all(fd, chunk.bytes, chunk.size, (int64_t)done) <
			     0))
			return false;
	return ftruncate(fd, (off_t)extent->size) == 0;
}
