#include "libpp/symbols/locate.h"

#include "libop/cleanup.h"
#include "libpp/symbols/binary.h"
#include "libpp/symbols/candidates.h"
#include "libpp/symbols/go.h"

#include <libdeflate.h>

#define MAX_LINK_SIZE 4096
#define MAX_CRC_SIZE (UINT64_C(8) << 30)
#define CRC_CHUNK (UINT64_C(1) << 18)

/* What a candidate turned out to be, the worst first. */
enum verdict {
	ABSENT,
	UNREADABLE,
	OTHER_BUILD,
	OTHER_MTIME,
	MATCH
};

/* The best candidate so far. */
struct choice {
	enum verdict verdict;
	const char *path;
	struct pp_elf_file file;
	struct op_error reason; /* if it is unreadable */
};

/* What a binary says of its debug file. */
struct debug_link {
	struct op_identity identity;
	const char *name;
	uint32_t crc;
};

static enum verdict judge(const struct op_image *record, const char *path,
			  struct pp_elf_file *file, struct op_error *reason)
{
	if (pp_elf_file_open(file, path, record->embedded_offset, reason) < 0)
		return reason->code == ENOENT || reason->code == ENOTDIR
			       ? ABSENT
			       : UNREADABLE;
	if (!record->identity.kind)
		return !record->mtime || record->mtime == file->mtime
			       ? MATCH
			       : OTHER_MTIME;
	struct op_identity identity = op_elf_identity(&file->elf);
	if (!op_identity_equal(&identity, &record->identity))
		return OTHER_BUILD;
	/* A debug file has the build ID but not the layout of its binary. */
	const struct op_elf_section *text = op_elf_section(&file->elf, ".text");
	return text && text->type == SHT_NOBITS && !pp_is_kernel_code(record)
		       ? ABSENT
		       : MATCH;
}

static void choose(const struct op_image *record, const op_list *paths,
		   struct choice *best)
{
	for (size_t i = 0; i < paths->count && best->verdict != MATCH; i++) {
		struct choice next = { .path = paths->items[i] };
		next.verdict =
			judge(record, next.path, &next.file, &next.reason);
		if (next.verdict <= best->verdict) {
			pp_elf_file_close(&next.file);
			continue;
		}
		pp_elf_file_close(&best->file);
		*best = next;
	}
}

/* A cursor over the small section @name, held in @storage; else an empty one.
 */
static struct op_cursor load_link(const struct op_elf *elf, const char *name,
				  struct op_buffer *storage)
{
	const struct op_elf_section *section = op_elf_section(elf, name);
	if (!section || section->size > MAX_LINK_SIZE ||
	    !op_elf_load(elf, section->offset, section->size, storage))
		storage->size = 0;
	return op_buffer_cursor(storage);
}

static struct debug_link read_debug_link(struct op_cursor in)
{
	struct debug_link link = { .name = op_base_name(op_read_string(&in)) };
	op_read_bytes(&in, -in.position & 3);
	link.crc = op_read_u32(&in);
	return link;
}

static bool find_common_file(struct pp_locator *locator,
			     const struct pp_image *image,
			     const struct op_elf *owner, const char *owner_path,
			     struct pp_found *found)
{
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	struct op_cursor in = load_link(owner, ".gnu_debugaltlink", &storage);
	const char *link = op_read_string(&in);
	if (!*link)
		return true;
	struct op_image common = { .identity = op_identity_make(
					   OP_IDENTITY_BUILD_ID,
					   in.bytes + in.position,
					   op_cursor_left(&in)) };
	OP_AUTO_LIST op_list paths = { 0 };
	if (!pp_list_common_paths(locator, image, owner_path, &common.identity,
				  link, &paths))
		return false;
	struct choice best = { 0 };
	choose(&common, &paths, &best);
	OP_AUTO_LIST op_list served = { 0 };
	bool ok = best.verdict == MATCH || locator->names_suffice ||
		  pp_list_served_paths(locator, image, PP_SERVED_DEBUG_FILE,
				       &common.identity, &served);
	choose(&common, &served, &best);
	pp_elf_file_close(&best.file);
	found->common_is_missing = best.verdict != MATCH;
	return ok && (found->common_is_missing ||
		      (found->common_path = strdup(best.path)));
}

static bool has_crc(const struct op_extent *file, uint32_t expected)
{
	OP_AUTO_BUFFER struct op_buffer chunk = { 0 };
	uint32_t crc = 0;
	for (uint64_t done = 0; done < file->size; done += chunk.size) {
		if (!op_extent_load(file, done,
				    OP_MIN(file->size - done, CRC_CHUNK),
				    &chunk))
			return false;
		crc = libdeflate_crc32(crc, chunk.bytes, chunk.size);
	}
	return crc == expected;
}

static bool belongs_to(struct op_elf *debug, const struct debug_link *link)
{
	struct op_identity own = op_elf_identity(debug);
	if (link->identity.kind && op_identity_equal(&own, &link->identity))
		return true;
	return own.kind != OP_IDENTITY_BUILD_ID && *link->name &&
	       debug->extent.size <= MAX_CRC_SIZE &&
	       has_crc(&debug->extent, link->crc);
}

static uint64_t size_of(const struct op_elf_section *section)
{
	return section ? section->size : 0;
}

/* Take the first of @paths with DWARF, or else the one with most symbols. */
static bool choose_debug_file(struct pp_locator *locator,
			      const struct pp_image *image,
			      const struct debug_link *link,
			      const op_list *paths, struct pp_found *found)
{
	bool ok = true;
	for (size_t i = 0; ok && i < paths->count && !found->dwarf_size; i++) {
		const char *path = paths->items[i];
		PP_AUTO_ELF_FILE struct pp_elf_file debug = { 0 };
		struct op_error ignored;
		if (strcmp(path, found->path) == 0 ||
		    pp_elf_file_open(&debug, path, 0, &ignored) < 0)
			continue;
		uint64_t dwarf = size_of(pp_dwarf_section(&debug.elf));
		uint64_t symbols =
			size_of(pp_section_of_type(&debug.elf, SHT_SYMTAB));
		if ((!dwarf && symbols <= found->symbols_size) ||
		    !belongs_to(&debug.elf, link))
			continue;
		free(found->debug_path);
		found->debug_path = strdup(path);
		found->symbols_size = OP_MAX(found->symbols_size, symbols);
		found->dwarf_size = dwarf;
		found->dwarf_is_separate = dwarf != 0;
		found->debug_is_linked =
			strcmp(op_base_name(path), link->name) == 0;
		ok = found->debug_path &&
		     (!dwarf || find_common_file(locator, image, &debug.elf,
						 found->debug_path, found));
	}
	return ok;
}

static bool suffices(const struct pp_locator *locator,
		     const struct pp_found *found)
{
	return found->dwarf_size ||
	       (locator->names_suffice && found->symbols_size);
}

static bool find_debug_file(struct pp_locator *locator,
			    const struct pp_image *image, struct op_elf *binary,
			    struct pp_found *found)
{
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	struct debug_link link =
		read_debug_link(load_link(binary, ".gnu_debuglink", &storage));
	link.identity = image->record.identity.kind ? image->record.identity
						    : op_elf_build_id(binary);
	OP_AUTO_LIST op_list paths = { 0 };
	OP_AUTO_LIST op_list renamed = { 0 };
	OP_AUTO_LIST op_list served = { 0 };
	if (!pp_list_debug_paths(locator, image, found->path, &link.identity,
				 link.name, &paths) ||
	    !choose_debug_file(locator, image, &link, &paths, found))
		return false;
	if (!suffices(locator, found) &&
	    (!pp_builds_list(&locator->builds, locator->search, &link.identity,
			     &renamed) ||
	     !choose_debug_file(locator, image, &link, &renamed, found)))
		return false;
	if (suffices(locator, found))
		return true;
	return pp_list_served_paths(locator, image, PP_SERVED_DEBUG_FILE,
				    &link.identity, &served) &&
	       choose_debug_file(locator, image, &link, &served, found);
}

static bool accept_choice(struct pp_locator *locator,
			  const struct pp_image *image, struct choice *best,
			  struct pp_found *found)
{
	struct op_elf *elf = &best->file.elf;
	found->state = PP_BINARY_FOUND;
	found->path = strdup(best->path);
	found->symbols_size = size_of(pp_section_of_type(elf, SHT_SYMTAB));
	found->dwarf_size = size_of(pp_dwarf_section(elf));
	found->is_go = pp_is_go(elf);
	if (!found->path)
		return false;
	if (best->verdict == OTHER_MTIME) {
		found->warning = op_format(
			"the modification time of %s differs from the recorded "
			"one; if it was rebuilt, its symbols are wrong: give "
			"the original's directory with --image-path",
			best->path);
		if (!found->warning)
			return false;
	}
	return found->dwarf_size ? find_common_file(locator, image, elf,
						    found->path, found)
				 : find_debug_file(locator, image, elf, found);
}

static bool explain_absence(const struct pp_image *image,
			    const struct choice *best, struct pp_found *found)
{
	static const char remedy[] =
		"so its samples have no symbols; give the directory of the "
		"recorded binary with --image-path or --root";
	if (image->record.identity.kind == OP_IDENTITY_UNREAD) {
		found->state = PP_BINARY_UNREADABLE;
		found->warning =
			op_format("%s could not be read as ELF while it ran, "
				  "so its samples have no symbols",
				  image->record.path);
	} else if (best->verdict == OTHER_BUILD) {
		char id[OP_IDENTITY_TEXT_SIZE];
		found->state = PP_BINARY_MISMATCH;
		found->warning = op_format(
			"%s is not the build that was recorded (%s), %s",
			best->path,
			op_identity_text(&image->record.identity, id), remedy);
	} else if (best->verdict == UNREADABLE) {
		found->state = PP_BINARY_UNREADABLE;
		found->warning =
			op_format("%s cannot be read (%s), %s", best->path,
				  best->reason.message, remedy);
	} else {
		found->state = PP_BINARY_MISSING;
		found->warning = op_format("%s could not be found, %s",
					   image->record.path, remedy);
	}
	return found->warning != NULL;
}

/* Whether the user can be expected to have a file for it. */
static bool had_file(const struct pp_image *image)
{
	const char *path = image->record.path;
	switch (image->record.kind) {
	case OP_IMAGE_KERNEL:
		return path[0] == '/' && strcmp(path, "/proc/kallsyms") != 0 &&
		       strcmp(path, "/no-vmlinux") != 0;
	case OP_IMAGE_VDSO:
		return image->copy != NULL;
	default:
		return true;
	}
}

int pp_locate(struct pp_locator *locator, const struct pp_image *image,
	      struct pp_found *found, struct op_error *err)
{
	const struct op_image *record = &image->record;
	if (image->saved.count)
		found->state = PP_BINARY_FOUND;
	if (record->kind == OP_IMAGE_ANONYMOUS ||
	    record->kind == OP_IMAGE_LABEL)
		return 0;
	if (image->fault) {
		found->state = PP_BINARY_UNREADABLE;
		found->warning = strdup(image->fault);
		return found->warning ? 0 : op_out_of_memory(err);
	}

	OP_AUTO_LIST op_list direct = { 0 };
	OP_AUTO_LIST op_list searched = { 0 };
	OP_AUTO_LIST op_list renamed = { 0 };
	OP_AUTO_LIST op_list served = { 0 };
	struct choice best = { 0 };
	bool ok = pp_list_direct_paths(locator, image, &direct);
	choose(record, &direct, &best);
	if (ok && best.verdict != MATCH) {
		ok = pp_list_searched_paths(locator, image, &searched);
		choose(record, &searched, &best);
	}
	bool needed = !(locator->names_suffice && image->saved.count);
	if (ok && best.verdict != MATCH && needed) {
		ok = pp_builds_list(&locator->builds, locator->search,
				    &record->identity, &renamed);
		choose(record, &renamed, &best);
	}
	if (ok && best.verdict != MATCH && needed) {
		/* A kernel's executable is compressed, and has no symbols. */
		ok = pp_list_served_paths(locator, image,
					  pp_is_kernel_code(record)
						  ? PP_SERVED_DEBUG_FILE
						  : PP_SERVED_EXECUTABLE,
					  &record->identity, &served);
		choose(record, &served, &best);
	}
	if (ok && best.verdict >= OTHER_MTIME)
		ok = accept_choice(locator, image, &best, found);
	else if (ok && !image->saved.count && had_file(image))
		ok = explain_absence(image, &best, found);
	pp_elf_file_close(&best.file);
	return ok ? 0 : op_out_of_memory(err);
}

void pp_found_free(struct pp_found *found)
{
	free(found->path);
	free(found->debug_path);
	free(found->common_path);
	free(found->warning);
	*found = (struct pp_found){ 0 };
}
