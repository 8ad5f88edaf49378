#include "libpp/archive/contents.h"

#include "libop/cleanup.h"
#include "libop/session.h"
#include "libpp/archive/directory.h"
#include "libpp/format/text.h"
#include "libpp/symbols/binary.h"
#include "libpp/symbols/locate.h"

#define BY_BUILD_ID "/usr/lib/debug/.build-id"

/* 1 if @text is new to @pool, 0 if not, -1 when memory runs out. */
static int is_new(struct op_pool *pool, const char *text)
{
	uint32_t known = pool->table.count;
	uint32_t id = op_pool_intern(pool, text, strlen(text));
	return id == OP_NONE ? -1 : id == known;
}

bool pp_packer_list(struct pp_packer *packer, const char *file)
{
	int fresh = is_new(&packer->listed, file);
	if (fresh > 0) {
		pp_put_name(packer->request->list, file);
		putc('\n', packer->request->list);
	}
	return fresh >= 0;
}

/* 1 once @file is at @path in the archive; 0 if that is taken; else -1. */
static int place(struct pp_packer *packer, const char *file, const char *path,
		 struct op_error *err)
{
	if (packer->root < 0)
		return pp_packer_list(packer, file) ? 1 : op_out_of_memory(err);
	if (op_starts_with(path, OP_SYSTEM_SESSION_DIR "/"))
		return 0;
	int unclaimed = is_new(&packer->claimed, path);
	if (unclaimed < 0)
		return op_out_of_memory(err);
	enum pp_occupant occupant =
		pp_archive_occupant(packer->root, path, file);
	if (occupant == PP_OCCUPANT_NONE ||
	    (occupant == PP_OCCUPANT_OTHER && unclaimed && packer->may_replace))
		return pp_archive_copy(packer->root, path, file, err) < 0 ? -1
									  : 1;
	return occupant == PP_OCCUPANT_SAME;
}

static int warn_unless_placed(const struct pp_packer *packer, const char *file,
			      int placed)
{
	if (!placed)
		op_warn(packer->request->log,
			"%s is left out, as its path in the archive is taken "
			"or would lead outside",
			file);
	return placed < 0 ? -1 : 0;
}

static int place_beside(struct pp_packer *packer, const char *file,
			const char *binary, const char *name,
			struct op_error *err)
{
	if (binary[0] != '/')
		return 0;
	OP_AUTO_FREE char *path =
		op_format("%.*s.debug/%s", (int)(op_base_name(binary) - binary),
			  binary, name);
	return path ? place(packer, file, path, err) : op_out_of_memory(err);
}

/* Beside @binary if that is not NULL; else where any build can have one. */
static int place_by_build_id(struct pp_packer *packer, const char *file,
			     const char *binary,
			     const struct op_identity *identity,
			     struct op_error *err)
{
	char id[OP_IDENTITY_TEXT_SIZE];
	if (identity->kind != OP_IDENTITY_BUILD_ID)
		return 0;
	op_identity_text(identity, id);
	OP_AUTO_FREE char *path =
		op_format(BY_BUILD_ID "/%.2s/%s.debug", id, id + 2);
	if (!path)
		return op_out_of_memory(err);
	int placed = binary ? place_beside(packer, file, binary,
					   op_base_name(path), err)
			    : 0;
	return placed ? placed : place(packer, file, path, err);
}

static struct op_identity identity_of(const char *path, uint64_t offset)
{
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	struct op_error ignored;
	return pp_elf_file_open(&file, path, offset, &ignored) < 0
		       ? (struct op_identity){ 0 }
		       : op_elf_identity(&file.elf);
}

struct parcel {
	struct pp_image *image;
	struct pp_found found;
	struct op_identity identity;
	bool at_home; /* the binary lies at its recorded path */
};

/* Kernel code has a name, which need not be that of its file. */
static bool has_own_path(const struct pp_image *image, const char *file)
{
	const char *path = image->record.path;
	return path[0] == '/' &&
	       !(image->copy && strcmp(file, image->copy) == 0) &&
	       (image->record.kind == OP_IMAGE_FILE ||
		op_ends_with(file, path));
}

static int pack_binary(struct pp_packer *packer, struct pp_dataset *dataset,
		       struct parcel *parcel, struct op_error *err)
{
	struct pp_image *image = parcel->image;
	const char *file = parcel->found.path;
	int placed = packer->root < 0 || has_own_path(image, file)
			     ? place(packer, file, image->record.path, err)
			     : 0;
	parcel->at_home = placed > 0;
	image->copy = NULL;
	if (placed || !parcel->identity.kind)
		return warn_unless_placed(packer, file, placed);
	/* Copies go by identity, which OProfile did not record. */
	image->record.identity = parcel->identity;
	image->copy = op_pool_add(&dataset->strings, file);
	return image->copy ? 0 : op_out_of_memory(err);
}

static int pack_debug_file(struct pp_packer *packer, struct parcel *parcel,
			   struct op_error *err)
{
	const char *file = parcel->found.debug_path;
	const char *binary = parcel->image->record.path;
	if (!file)
		return 0;
	int placed = parcel->found.debug_is_linked
			     ? place_beside(packer, file, binary,
					    op_base_name(file), err)
			     : 0;
	if (!placed)
		placed = place_by_build_id(packer, file,
					   parcel->at_home ? binary : NULL,
					   &parcel->identity, err);
	return warn_unless_placed(packer, file, placed);
}

/* Many binaries share it, so there is one copy for all. */
static int pack_common_file(struct pp_packer *packer, const char *file,
			    struct op_error *err)
{
	if (!file)
		return 0;
	struct op_identity identity = identity_of(file, 0);
	return warn_unless_placed(
		packer, file,
		place_by_build_id(packer, file, NULL, &identity, err));
}

static int pack_image(struct pp_packer *packer, struct pp_locator *locator,
		      struct pp_dataset *dataset, struct pp_image *image,
		      struct op_error *err)
{
	struct parcel parcel = { .image = image };
	struct pp_found *found = &parcel.found;
	int result = pp_locate(locator, image, found, err);
	if (result == 0 && found->path) {
		parcel.identity =
			identity_of(found->path, image->record.embedded_offset);
		/* An unstripped twin that nothing leads to takes its place. */
		if (found->debug_path && !found->debug_is_linked &&
		    parcel.identity.kind != OP_IDENTITY_BUILD_ID) {
			free(found->path);
			found->path = OP_TAKE(found->debug_path);
		}
		if (pack_binary(packer, dataset, &parcel, err) < 0 ||
		    pack_debug_file(packer, &parcel, err) < 0 ||
		    pack_common_file(packer, found->common_path, err) < 0)
			result = -1;
	} else {
		image->copy = NULL;
	}
	pp_found_free(found);
	return result;
}

int pp_pack_binaries(struct pp_packer *packer, struct pp_profile *profile,
		     struct op_error *err)
{
	struct pp_dataset *dataset = &profile->dataset;
	PP_AUTO_LOCATOR struct pp_locator locator = {
		.search = &profile->query->search,
		.server.log = packer->request->log,
	};
	for (size_t i = 0; i < dataset->images.count; i++) {
		struct pp_image *image = &dataset->images.items[i];
		if (!profile->names.binaries[i].path)
			image->copy = NULL;
		else if (pack_image(packer, &locator, dataset, image, err) < 0)
			return -1;
	}
	return 0;
}

static int pack_files(struct pp_packer *packer,
		      const struct pp_profile *profile,
		      const struct pp_source_files *files, struct op_error *err)
{
	const struct pp_source_file *file;
	for (uint32_t i = 0; (file = pp_source_files_spelling(files, i)); i++) {
		if (!file->path)
			continue;
		OP_AUTO_FREE char *path = op_format(
			"%s%s", *file->name == '/' ? "" : "/", file->name);
		int unseen = path ? is_new(&packer->sources, path) : -1;
		if (unseen < 0)
			return op_out_of_memory(err);
		if (!unseen)
			continue;
		if (!pp_source_may_be_sent(profile, file->image, file->path))
			op_warn(packer->request->log,
				"the source %s is left out, as the owner of %s "
				"may not be able to read it",
				file->path,
				profile->image_names[file->image].full);
		else if (warn_unless_placed(
				 packer, file->path,
				 place(packer, file->path, path, err)) < 0)
			return -1;
	}
	return 0;
}

/* Disassembling is wasted on binaries that have no source on this machine. */
static bool hide_sourceless(struct pp_profile *profile,
			    const struct pp_source_files *files)
{
	OP_AUTO_FREE bool *has_source =
		calloc(profile->dataset.images.count, sizeof(bool));
	if (!has_source)
		return false;
	OP_EACH(sample, &profile->samples) {
		const struct pp_symbol *symbol =
			pp_function_symbol(profile, sample->function);
		uint32_t id = pp_source_files_id(files, symbol->source.file);
		has_source[symbol->image] |=
			id != OP_NONE && files->items[id].path;
	}
	for (uint32_t id = 0; id < profile->functions.count; id++)
		pp_function_at(profile, id)->hidden =
			!has_source[pp_function_symbol(profile, id)->image];
	return true;
}

int pp_pack_sources(struct pp_packer *packer, struct pp_profile *profile,
		    struct op_error *err)
{
	static const struct pp_source_search search;
	PP_AUTO_LINES struct pp_lines lines = { 0 };
	if (pp_lines_build(&lines, profile,
			   &(struct pp_lines_query){ .search = &search },
			   err) < 0 ||
	    pack_files(packer, profile, &lines.files, err) < 0)
		return -1;
	/* Mixed with assembly, the lines that had no samples are shown too. */
	PP_AUTO_ASSEMBLY struct pp_assembly assembly = { 0 };
	if (!hide_sourceless(profile, &lines.files))
		return op_out_of_memory(err);
	if (pp_assembly_build(&assembly, profile,
			      &(struct pp_assembly_query){ .search = &search },
			      NULL, err) < 0)
		return -1;
	return pack_files(packer, profile, &assembly.files, err);
}
