/*
 * make_session PATH [stacks] <LINES: add an epoch with known counts to the
 * session at PATH. Each line is
 *
 *   EVENT TID CPU COUNT WEIGHT APP FRAME...
 *
 * with "-" for a thread or CPU that is not separated, and frames, outermost
 * first, as IMAGE:NAME or "..." for a truncation. An image named "kallsyms" is
 * the kernel. The names are saved in the session, so no binary is needed. A
 * frame IMAGE:+OFFSET has no saved name; a path that ends in "/vmlinux" is the
 * kernel too.
 */
#include "libop/cleanup.h"
#include "libop/event.h"
#include "libop/store/writer.h"

#include <stdio.h>

static const struct op_event events[] = {
	{ "cycles", "CPU cycles", 0, 997, 0, OP_EVENT_KERNEL | OP_EVENT_USER },
	{ "faults", "Page faults", 1, 0, 0, OP_EVENT_KERNEL | OP_EVENT_USER },
};

static uint32_t number(const char *word)
{
	return strcmp(word, "-") == 0 ? OP_NONE : strtoul(word, NULL, 10);
}

static uint32_t image(struct op_writer *writer, const char *path)
{
	enum op_image_kind kind =
		strcmp(path, "kallsyms") == 0 || op_ends_with(path, "/vmlinux")
			? OP_IMAGE_KERNEL
			: OP_IMAGE_FILE;
	return op_writer_image(
		writer, &(struct op_image){ .kind = kind, .path = path });
}

static struct op_location frame(struct op_writer *writer, char *word)
{
	struct op_location location = { .image = image(writer,
						       strsep(&word, ":")) };
	if (!word)
		abort();
	if (*word == '+') {
		location.offset = strtoull(word, NULL, 0);
		return location;
	}
	for (const char *letter = word; *letter; letter++)
		location.offset =
			(location.offset * 31 + (uint8_t)*letter) % 0xfffff1;
	location.offset *= 16;
	if (!op_writer_symbol(writer, location.image,
			      &(struct op_symbol){ location.offset, 16, word }))
		abort();
	return location;
}

static void add_line(struct op_writer *writer, char *line)
{
	char *words[6];
	for (size_t i = 0; i < OP_COUNT_OF(words); i++)
		if (!(words[i] = strsep(&line, " ")) || !line)
			abort();
	uint32_t tid = number(words[1]);
	struct op_context context = { strcmp(words[0], "faults") == 0,
				      image(writer, words[5]),
				      tid == OP_NONE ? tid : tid / 10 * 10,
				      tid,
				      number(words[2]),
				      { OP_NO_LABEL } };
	struct op_row_key key = { .context =
					  op_writer_context(writer, &context) };
	while (line) {
		char *word = strsep(&line, " ");
		if (strcmp(word, "...") == 0) {
			key.caller = OP_NODE_TRUNCATED;
			continue;
		}
		struct op_location location = frame(writer, word);
		key.offset = location.offset;
		key.image = location.image;
		if (line)
			key.caller =
				op_writer_node(writer, key.caller, location);
	}
	struct op_tally tally = { strtoull(words[3], NULL, 10),
				  strtoull(words[4], NULL, 10) };
	if (!op_writer_count(writer, &key, tally))
		abort();
}

int main(int argc, char **argv)
{
	struct op_epoch_header header = {
		{ "host", "x86_64", "6.1", "boot", "Test CPU", 1000000 },
		OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL,
		argc > 2 ? OP_STACKS_WHOLE : OP_STACKS_NONE,
		events,
		OP_COUNT_OF(events)
	};
	struct op_writer *writer = op_writer_create(&header);
	OP_AUTO_FREE char *line = NULL;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;)
		add_line(writer, op_trim(line));

	struct op_error err;
	OP_AUTO(op_flush_free) struct op_flush flush = { 0 };
	OP_AUTO(op_epoch_directory_close) struct op_epoch_directory directory;
	bool failed =
		op_epoch_directory_create(&directory, argv[1], &err) < 0 ||
		op_writer_cut(writer, (struct op_slice){ 0 },
			      &(struct op_accounts){ 0 }, true, &flush,
			      &err) < 0 ||
		op_flush_write(&flush, &directory, &err) < 0;
	if (failed)
		fprintf(stderr, "%s\n", err.message);
	op_writer_destroy(writer);
	return failed;
}
