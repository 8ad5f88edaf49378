#include "libpp/symbols/dwarf.h"

#include "libpp/symbols/workers.h"

#include <bfd.h>
#include <stdarg.h>

static void *open_stream(bfd *file, void *extent)
{
	(void)file;
	return extent;
}

static file_ptr read_stream(bfd *file, void *stream, void *bytes, file_ptr size,
			    file_ptr offset)
{
	(void)file;
	const struct op_extent *extent = stream;
	pp_job_progress();
	if (offset < 0 || (uint64_t)offset > extent->size)
		return 0;
	uint64_t wanted = OP_MIN((uint64_t)size, extent->size - offset);
	return op_extent_read(extent, offset, bytes, wanted) ? (file_ptr)wanted
							     : -1;
}

static int describe_stream(bfd *file, void *stream, struct stat *status)
{
	(void)file;
	const struct op_extent *extent = stream;
	*status = (struct stat){ .st_size = (off_t)extent->size };
	return 0;
}

static void ignore_message(const char *format, va_list args)
{
	(void)format;
	(void)args;
}

static asection *section_at(bfd *file, uint64_t address)
{
	for (asection *section = file->sections; section;
	     section = section->next)
		if ((section->flags & SEC_CODE) &&
		    address - section->vma < section->size)
			return section;
	return NULL;
}

static bool read_frames(bfd *file, uint64_t address, bool inlines,
			struct pp_frames *frames)
{
	asection *section = section_at(file, address);
	const char *function = NULL;
	frames->source = (struct pp_source){ 0 };
	frames->inlines.count = 0;
	if (!section ||
	    !bfd_find_nearest_line(file, section, NULL, address - section->vma,
				   &frames->source.file, &function,
				   &frames->source.line))
		return false;
	struct pp_inline frame = { .name = function };
	while (inlines && bfd_find_inliner_info(file, &frame.call.file,
						&function, &frame.call.line)) {
		if (!OP_APPEND(&frames->inlines, frame))
			return false;
		frame.name = function;
	}
	return true;
}

int pp_dwarf_read(const struct pp_dwarf_query *query, struct op_error *err)
{
	bfd_init();
	bfd_set_error_handler(ignore_message);
	struct op_extent extent = query->elf->extent;
	bfd *file = bfd_openr_iovec(query->path, NULL, open_stream, &extent,
				    read_stream, NULL, describe_stream);
	if (!file)
		return op_out_of_memory(err);
	file->flags |= BFD_DECOMPRESS;
	if (!bfd_check_format(file, bfd_object)) {
		op_error_set(err, 0, "%s", bfd_errmsg(bfd_get_error()));
		bfd_close(file);
		return -1;
	}
	struct pp_frames frames = { 0 };
	size_t end = query->count * (query->share + 1) / query->share_count;
	for (frames.index = query->count * query->share / query->share_count;
	     frames.index < end; frames.index++) {
		pp_job_progress();
		if (read_frames(file, query->addresses[frames.index],
				query->inlines, &frames))
			query->receive(query->context, &frames);
	}
	op_array_free(&frames.inlines);
	bfd_close(file);
	return 0;
}
