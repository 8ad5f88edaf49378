#include "daemon/oprofilefs/files.h"

#include "daemon/oprofilefs/decoder.h"
#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/spu.h"

#include <inttypes.h>

/* A damaged stream could make up cookies and offsets without end. */
#define MAX_COOKIES (1U << 20)
#define MAX_PROGRAMS (1U << 16)
#define MAX_WARNINGS 32

struct cookie {
	uint64_t value;
	struct opd_binary *binary; /* referenced; NULL if it has no path */
	struct opd_inode inode;
	uint64_t generation; /* in which `binary` was last checked */
	uint64_t version;    /* counts the binaries that it has had */
};

struct program_key {
	uint64_t cookie, version, distance;
};

/* An SPU image, or the bucket that stands in for one. */
struct program {
	struct op_image image; /* owns the path */
	struct opd_image_id stored;
	uint32_t copied_in; /* a session number */
};

struct program_entry {
	struct program_key key;
	struct program *program; /* apart, as entries move */
};

/* The driver does not say which process mapped a file, or where. */
static const struct opd_site no_site;

void opd_files_init(struct opd_files *files, struct opd_counter *counter,
		    opd_cookie_reader *read_cookie, void *context)
{
	*files = (struct opd_files){
		.counter = counter,
		.read_cookie = read_cookie,
		.context = context,
		.cookies = OP_TABLE(struct cookie, uint64_t),
		.programs = OP_TABLE(struct program_entry, struct program_key),
		.generation = 1,
	};
}

void opd_files_release(struct opd_files *files)
{
	OP_TABLE_EACH(struct cookie, cookie, &files->cookies)
		if (cookie->binary)
			cookie->binary->references--;
	OP_TABLE_EACH(struct program_entry, entry, &files->programs) {
		if (entry->program)
			free((char *)entry->program->image.path);
		free(entry->program);
	}
	op_table_free(&files->cookies);
	op_table_free(&files->programs);
}

static const struct op_log *log_of(struct opd_files *files)
{
	if (files->warnings == MAX_WARNINGS)
		return NULL;
	files->warnings++;
	return files->counter->recording->log;
}

/* A file that is written over in place keeps its cookie. */
static void follow(struct opd_files *files, struct cookie *cookie,
		   const char *path)
{
	struct opd_binary *now = opd_binaries_file(
		&files->counter->processes.binaries, path, &cookie->inode,
		&no_site, op_clock(CLOCK_MONOTONIC));
	cookie->generation = files->generation;
	if (!now || now == cookie->binary)
		return;
	if (cookie->binary)
		cookie->binary->references--;
	now->references++;
	cookie->binary = now;
	cookie->version++;
}

static void introduce(struct opd_files *files, struct cookie *cookie)
{
	OP_AUTO_FREE char *path =
		files->read_cookie(files->context, cookie->value);
	if (!path) {
		const char *reason = strerror(errno);
		op_warn(log_of(files),
			"cannot find the file of cookie %#" PRIx64
			" (%s); its samples are in " OP_NO_MAPPING_NAME,
			cookie->value, reason);
		return;
	}
	struct stat status;
	if (stat(path, &status) == 0)
		cookie->inode =
			(struct opd_inode){ status.st_dev, status.st_ino, 0 };
	follow(files, cookie, path);
}

/* NULL unless it has a binary, which is then prepared. */
static const struct cookie *find_cookie(struct opd_files *files, uint64_t value)
{
	if (value == OPD_COOKIE_ANONYMOUS || value == OPD_COOKIE_UNKNOWN)
		return NULL;
	struct cookie *cookie = op_table_find(&files->cookies, &value);
	if (!cookie && files->cookies.count < MAX_COOKIES &&
	    (cookie = op_table_get(&files->cookies, &value)))
		introduce(files, cookie);
	if (!cookie || !cookie->binary)
		return NULL;
	if (cookie->generation != files->generation)
		follow(files, cookie, cookie->binary->image.path);
	if (!cookie->binary->ready)
		opd_binary_prepare(cookie->binary, &no_site,
				   files->counter->recording);
	return cookie;
}

struct opd_spot opd_files_find(struct opd_files *files, uint64_t cookie)
{
	const struct cookie *found = find_cookie(files, cookie);
	if (!found)
		return (struct opd_spot){ 0 };
	return (struct opd_spot){ .image = &found->binary->image,
				  .stored = &found->binary->stored };
}

/* Its path is NULL if memory runs out. */
static struct op_image describe(struct opd_files *files,
				const struct opd_binary *holder,
				uint64_t distance)
{
	const char *path = holder->image.path;
	struct op_image image = { .embedded_offset = distance, .is_spu = true };
	struct op_error reason;
	/* A file that we cannot read may be there when the report is made. */
	if (holder->is_elf &&
	    op_spu_trace(&holder->elf, distance, &image.embedded_offset,
			 &reason) < 0) {
		op_warn(log_of(files),
			"%s: %s, so its samples have no names; is this the "
			"file that was running?",
			path, reason.message);
		return (struct op_image){
			.kind = OP_IMAGE_LABEL,
			.path = op_format("(unknown SPU image at %#" PRIx64
					  " in %s)",
					  distance, op_base_name(path)),
		};
	}
	OP_AUTO_ELF struct op_elf elf = { 0 };
	if (holder->is_elf &&
	    op_spu_open(&elf, &holder->elf.extent, image.embedded_offset))
		image.identity = op_elf_identity(&elf);
	image.path = strdup(path);
	return image;
}

/* SPU images are small, and mostly read on another machine: keep them all. */
static void keep_copy(struct program *program, const struct opd_binary *holder,
		      struct opd_recording *recording)
{
	const struct op_image *image = &program->image;
	if (program->copied_in == recording->session_number ||
	    !image->identity.kind || !holder->is_elf)
		return;
	program->copied_in = recording->session_number;
	OP_AUTO_ELF struct op_elf elf;
	OP_AUTO_BUFFER struct op_buffer bytes = { 0 };
	if (!op_spu_open(&elf, &holder->elf.extent, image->embedded_offset) ||
	    !op_elf_load(&elf, 0, elf.extent.size, &bytes))
		return;
	struct op_extent contents =
		op_extent_of_memory(bytes.bytes, bytes.size);
	if (!opd_recording_keep(recording, &image->identity, image->path,
				&contents))
		program->copied_in = 0;
}

static struct program *find_program(struct opd_files *files,
				    const struct cookie *cookie,
				    uint64_t distance)
{
	struct program_key key = { cookie->value, cookie->version, distance };
	struct program_entry *entry =
		files->programs.count < MAX_PROGRAMS
			? op_table_get(&files->programs, &key)
			: op_table_find(&files->programs, &key);
	if (!entry || entry->program)
		return entry ? entry->program : NULL;
	OP_AUTO_FREE struct program *program = calloc(1, sizeof(*program));
	if (program)
		program->image = describe(files, cookie->binary, distance);
	if (program && program->image.path)
		entry->program = OP_TAKE(program);
	return entry->program;
}

struct opd_spot opd_files_find_spu(struct opd_files *files, uint64_t cookie,
				   uint64_t distance)
{
	const struct cookie *found = find_cookie(files, cookie);
	struct program *program =
		found ? find_program(files, found, distance) : NULL;
	if (!program)
		return (struct opd_spot){ 0 };
	keep_copy(program, found->binary, files->counter->recording);
	return (struct opd_spot){ .image = &program->image,
				  .stored = &program->stored };
}
