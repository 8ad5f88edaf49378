#include "libpp/symbols/stream.h"

#include "libpp/symbols/workers.h"

#include <stdarg.h>

static void *open_stream(bfd *file, void *stream)
{
	(void)file;
	return stream;
}

static file_ptr read_stream(bfd *file, void *context, void *bytes,
			    file_ptr size, file_ptr position)
{
	(void)file;
	const struct pp_stream *stream = context;
	uint64_t offset = position, done = 0;
	pp_job_progress();
	for (size_t i = 0; i < stream->count && done < (uint64_t)size; i++) {
		const struct op_extent *part = &stream->parts[i];
		if (offset >= part->size) {
			offset -= part->size;
			continue;
		}
		uint64_t piece = OP_MIN(size - done, part->size - offset);
		if (!op_extent_read(part, offset, (char *)bytes + done, piece))
			return -1;
		done += piece;
		offset = 0;
	}
	return (file_ptr)done;
}

static int describe_stream(bfd *file, void *context, struct stat *status)
{
	(void)file;
	const struct pp_stream *stream = context;
	*status = (struct stat){ 0 };
	for (size_t i = 0; i < stream->count; i++)
		status->st_size += (off_t)stream->parts[i].size;
	return 0;
}

static void ignore_message(const char *format, va_list args)
{
	(void)format;
	(void)args;
}

bfd *pp_bfd_open(struct pp_stream *stream, const char *target,
		 struct op_error *err)
{
	bfd_init();
	bfd_set_error_handler(ignore_message);
	bfd *file = bfd_openr_iovec("stream", target, open_stream, stream,
				    read_stream, NULL, describe_stream);
	if (file) {
		file->flags |= BFD_DECOMPRESS;
		if (bfd_check_format(file, bfd_object))
			return file;
	}
	op_error_set(err, 0, "%s", bfd_errmsg(bfd_get_error()));
	if (file)
		bfd_close(file);
	return NULL;
}
