/* Annotated source, on one stream or as a tree of files. */
#include "libop/cleanup.h"
#include "libop/extent.h"
#include "libop/file.h"
#include "libpp/annotate/layout.h"

#include <inttypes.h>

/* Every annotation of a file has this line, which no source is likely to. */
#define ANNOTATION_MARK "\n * Total samples for file : \""
/* It is this near the end, even with thousands of classes. */
#define MARK_WINDOW (UINT64_C(1) << 20)

/* One file as it is printed. The ranges shrink to what is still to come. */
struct page {
	const struct pp_printer *printer;
	const struct pp_source_file *file;
	struct pp_counts total;
	struct pp_sum_range counts, functions;
	struct pp_source_text text;
};

static void page_free(struct page *page)
{
	pp_source_text_free(&page->text);
}

static void open_page(struct page *page, const struct pp_printer *printer,
		      const struct pp_lines *lines, const struct pp_sum *total)
{
	*page = (struct page){
		.printer = printer,
		.file = &lines->files.items[total->major],
		.total = total->counts,
		.counts = pp_sums_of(&lines->counts, total->major),
		.functions = pp_sums_of(&lines->functions, total->major),
	};
	pp_read_source(printer, page->file, &page->text);
}

/* Each is UINT64_MAX when none is left. */

static uint64_t next_counted_line(const struct page *page)
{
	return page->counts.count ? page->counts.items->minor : UINT64_MAX;
}

static uint64_t next_function_line(const struct page *page)
{
	return page->functions.count
		       ? pp_function_symbol(page->printer->profile,
					    page->functions.items->minor)
				 ->source.line
		       : UINT64_MAX;
}

static uint64_t next_marked_line(const struct page *page)
{
	uint64_t counted = next_counted_line(page);
	uint64_t function = next_function_line(page);
	return OP_MIN(counted, function);
}

static const struct pp_sum *take_first(struct pp_sum_range *range)
{
	range->count--;
	return range->items++;
}

static void put_line(struct page *page, uint32_t number)
{
	const struct pp_printer *printer = page->printer;
	struct pp_counts counts = next_counted_line(page) == number
					  ? take_first(&page->counts)->counts
					  : PP_NO_COUNTS;
	bool coloured = pp_begin_row(printer, counts, page->total);
	struct pp_source_line line = { 0 };
	if (!number) {
		fputs("/* code that belongs to no one line */", printer->out);
	} else if (number > page->text.ends.count) {
		fprintf(printer->out, "/* line %" PRIu32 "%s */", number,
			page->file->path ? ", past the end of the file" : "");
	} else {
		line = pp_source_line_at(&page->text, number);
		fwrite_unlocked(line.text, 1, line.size, printer->out);
	}
	while (next_function_line(page) == number) {
		const struct pp_sum *function = take_first(&page->functions);
		pp_put_function_total(printer, function->minor,
				      function->counts);
	}
	if (line.carriage_return)
		putc_unlocked('\r', printer->out);
	pp_end_row(printer, coloured);
}

/* Lines that the file lacks come last, so that the others keep their numbers.
 */
static void put_lines(struct page *page)
{
	struct page line_zero = *page;
	if (next_counted_line(page) == 0)
		take_first(&page->counts);
	while (next_function_line(page) == 0)
		take_first(&page->functions);
	for (size_t number = 1; number <= page->text.ends.count; number++)
		put_line(page, number);
	while (next_marked_line(page) != UINT64_MAX)
		put_line(page, next_marked_line(page));
	if (next_marked_line(&line_zero) == 0)
		put_line(&line_zero, 0);
}

static void put_file_total(const struct page *page)
{
	const struct pp_printer *printer = page->printer;
	const struct pp_source_file *file = page->file;
	pp_begin_total(printer, "file", file->path ? file->path : file->name,
		       page->total);
	if (!file->path)
		pp_put_note(printer, "This file %s: " PP_SOURCE_REMEDY ".",
			    file->trouble);
	if (file->guessed)
		pp_put_note(printer, "Taken for %s, by the end of that name.",
			    file->name);
	if (file->newer)
		pp_put_note(printer, "This file is newer than its binary: "
				     "samples may be on the wrong lines.");
	pp_end_total(printer);
}

static void print_file(const struct pp_printer *printer,
		       const struct pp_lines *lines, const struct pp_sum *total)
{
	OP_AUTO(page_free) struct page page;
	open_page(&page, printer, lines, total);
	put_file_total(&page);
	fputs("\n\n", printer->out);
	put_lines(&page);
}

static void finish(const struct pp_printer *printer,
		   const struct pp_lines *lines, bool unplaced)
{
	const struct pp_profile *profile = printer->profile;
	OP_EACH(sum, &lines->unplaced) {
		if (!unplaced || !pp_counts_reach(sum->counts, profile->total,
						  printer->threshold))
			continue;
		pp_begin_total(printer, "image",
			       profile->image_names[sum->minor].full,
			       sum->counts);
		pp_put_note(printer,
			    "No source line is known for these: that needs a "
			    "build with -g, or its debug package.");
		pp_end_total(printer);
	}
	struct pp_file_troubles troubles = { 0 };
	OP_EACH(total, &lines->ranking)
		pp_note_file(&troubles, &lines->files.items[total->major]);
	pp_warn_of_files(&troubles, printer->log);
}

void pp_print_source(const struct pp_printer *printer,
		     const struct pp_lines *lines, bool unplaced)
{
	pp_put_banner(printer);
	OP_EACH(total, &lines->ranking)
		print_file(printer, lines, total);
	finish(printer, lines, unplaced);
}

/* A resolved path has no "..", so it stays below @directory. */
static char *destination_of(const struct pp_source_file *file,
			    const char *directory, struct op_error *err)
{
	OP_AUTO_FREE char *real = realpath(file->path, NULL);
	char *path = real ? op_format("%s%s", directory, real) : NULL;
	if (!path)
		op_fail(err, errno, "cannot resolve %s", file->path);
	return path;
}

static bool is_annotation(const char *path)
{
	struct stat status;
	OP_AUTO_CLOSE int fd = op_file_open_regular(AT_FDCWD, path, &status);
	if (fd < 0)
		return false;
	struct op_extent file = op_extent_of_file(fd, status.st_size);
	uint64_t size = OP_MIN(file.size, MARK_WINDOW);
	OP_AUTO_BUFFER struct op_buffer end = { 0 };
	return size && op_extent_load(&file, file.size - size, size, &end) &&
	       memmem(end.bytes, size, ANNOTATION_MARK,
		      strlen(ANNOTATION_MARK));
}

static int check_destination(const struct pp_source_file *file,
			     const char *directory, struct op_error *err)
{
	OP_AUTO_FREE char *path = destination_of(file, directory, err);
	struct stat status;
	if (!path)
		return -1;
	if (lstat(path, &status) < 0 || is_annotation(path))
		return 0;
	op_reject(err, "%s exists and is not an earlier annotation", path);
	return op_advise(err, "Nothing was written. Give --output-dir a "
			      "directory of its own.");
}

/* What was there is unlinked, so that nothing is written through a link. */
static FILE *create_file(char *path, mode_t mode, struct op_error *err)
{
	char *slash = strrchr(path, '/');
	*slash = '\0';
	int result = op_directory_create(path, 0777, err);
	*slash = '/';
	if (result < 0)
		return NULL;
	unlink(path);
	OP_AUTO_CLOSE int fd =
		open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	if (out)
		op_take_fd(&fd);
	else
		op_fail(err, errno, "cannot create %s", path);
	return out;
}

/* The comments come last, so that each line keeps its number. */
static int write_file(struct pp_printer printer, const struct pp_lines *lines,
		      const struct pp_sum *total, const char *directory,
		      struct op_error *err)
{
	OP_AUTO(page_free) struct page page;
	open_page(&page, &printer, lines, total);
	OP_AUTO_FREE char *path = destination_of(page.file, directory, err);
	/* The copy of a private source is private too. */
	mode_t mode = S_IRUSR | S_IWUSR | (page.file->mode & 066);
	printer.colour = false;
	printer.out = path ? create_file(path, mode, err) : NULL;
	if (!printer.out)
		return -1;
	put_lines(&page);
	put_file_total(&page);
	pp_put_banner(&printer);
	bool failed = ferror(printer.out);
	if (fclose(printer.out) == 0 && !failed)
		return 0;
	op_fail(err, errno, "cannot write %s", path);
	unlink(path);
	return -1;
}

int pp_print_source_tree(const struct pp_printer *printer,
			 const struct pp_lines *lines, bool unplaced,
			 const char *directory, struct op_error *err)
{
	const struct pp_source_file *files = lines->files.items;
	OP_EACH(total, &lines->ranking)
		if (files[total->major].path &&
		    check_destination(&files[total->major], directory, err) < 0)
			return -1;
	OP_EACH(total, &lines->ranking)
		if (files[total->major].path &&
		    write_file(*printer, lines, total, directory, err) < 0)
			return -1;
	OP_EACH(total, &lines->ranking)
		if (!files[total->major].path)
			print_file(printer, lines, total);
	finish(printer, lines, unplaced);
	return 0;
}
