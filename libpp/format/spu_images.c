/* `opreport --spu-images`: the SPU programs in a file. */
#include "libop/cleanup.h"
#include "libop/file.h"
#include "libpp/format/format.h"
#include "libpp/format/text.h"
#include "libpp/symbols/spu.h"

#include <inttypes.h>

#define WIDTH 11

static void put_image(FILE *out, const struct op_extent *host,
		      struct op_spu_span span)
{
	OP_AUTO_ELF struct op_elf elf;
	if (!op_spu_open(&elf, host, span.offset))
		return;
	char text[OP_SPU_NAME_SIZE];
	struct pp_line line = { out, 0 };
	snprintf(text, sizeof(text), "0x%" PRIx64, span.offset);
	pp_cell(&line, text, WIDTH);
	pp_number_cell(&line, span.size, WIDTH);
	pp_cell(&line, pp_section_of_type(&elf, SHT_SYMTAB) ? "yes" : "no",
		WIDTH);
	pp_cell(&line, pp_dwarf_section(&elf) ? "yes" : "no", WIDTH);
	pp_cell(&line, pp_has_overlays(&elf) ? "yes" : "no", WIDTH);
	pp_cell(&line, *op_spu_name(&elf, text) ? text : "(no name)", 0);
	pp_end_line(&line);
}

int pp_write_spu_images(FILE *out, const char *path, bool header,
			struct op_error *err)
{
	static const char *const titles[] = { "offset", "bytes",    "symbols",
					      "lines",	"overlays", "name" };
	struct stat status;
	OP_AUTO_CLOSE int fd = op_file_open_regular(AT_FDCWD, path, &status);
	if (fd < 0)
		return op_fail(err, errno, "cannot read %s", path);
	struct op_extent host = op_extent_of_file(fd, (uint64_t)status.st_size);
	OP_AUTO_ARRAY op_spu_spans spans = { 0 };
	if (op_spu_scan(&host, &spans, err) < 0)
		return op_wrap(err, "%s", path);
	if (!spans.count)
		return op_reject(err, "%s holds no SPU image", path);
	struct pp_line line = { out, 0 };
	for (size_t i = 0; header && i < OP_COUNT_OF(titles); i++)
		pp_cell(&line, titles[i], WIDTH);
	if (header)
		pp_end_line(&line);
	OP_EACH(span, &spans)
		put_image(out, &host, *span);
	return 0;
}
