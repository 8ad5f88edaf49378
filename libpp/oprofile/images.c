#include "libpp/oprofile/images.h"

/*
 * A binary may have been rebuilt between runs, so a name is looked up among the
 * files of the same application and process first. A table key.
 */
struct name_key {
	uint64_t start, end;
	uint32_t name, tgid;
	uint32_t user_app, user_tgid; /* OP_NONE: of any file */
};

struct known_image {
	struct name_key key;
	uint32_t id;
};

struct catalogue {
	struct pp_dataset *dataset;
	const char *archive;
	struct op_pool names;
	struct op_table known; /* of struct known_image */
	bool failed;	       /* memory ran out */
};

static void release(struct catalogue *catalogue)
{
	op_pool_free(&catalogue->names);
	op_table_free(&catalogue->known);
}

static uint32_t name_id(struct catalogue *catalogue, const char *name)
{
	uint32_t id = op_pool_intern(&catalogue->names, name, strlen(name));
	catalogue->failed |= id == OP_NONE;
	return id;
}

/*
 * As a callee, anonymous code has lost its name, and a kernel image may be
 * under {root}: neither is part of the key. @user may be NULL.
 */
static struct name_key key_of(struct catalogue *catalogue,
			      const struct pp_name_part *part,
			      const struct pp_sample_name *user)
{
	const char *name = part->kind == PP_PART_ANON
				   ? ""
				   : part->name + (part->name[0] == '/');
	return (struct name_key){
		.start = part->start,
		.end = part->end,
		.name = name_id(catalogue, name),
		.tgid = part->tgid,
		.user_app = user ? name_id(catalogue, user->app.name) : OP_NONE,
		.user_tgid = user ? user->tgid : OP_NONE,
	};
}

static enum op_image_kind kind_of(const struct pp_name_part *part,
				  bool is_kernel)
{
	static const char *const kernels[] = { "no-vmlinux", "vmlinux",
					       "kallsyms", "no-xen",
					       "xen-syms" };
	if (part->kind == PP_PART_ANON)
		return OP_IMAGE_ANONYMOUS;
	if (part->kind == PP_PART_ROOT && !is_kernel)
		return OP_IMAGE_FILE;
	if (part->kind == PP_PART_ROOT)
		return op_ends_with(part->name, ".ko") ? OP_IMAGE_MODULE
						       : OP_IMAGE_KERNEL;
	for (size_t i = 0; i < OP_COUNT_OF(kernels); i++)
		if (op_starts_with(part->name, kernels[i]))
			return OP_IMAGE_KERNEL;
	return OP_IMAGE_MODULE;
}

static struct op_image record_of(const struct pp_name_part *part,
				 bool is_kernel)
{
	return (struct op_image){ .kind = kind_of(part, is_kernel),
				  .path = part->name,
				  .start = part->start,
				  .end = part->end,
				  .tgid = part->tgid };
}

static uint32_t add(struct catalogue *catalogue, const struct op_image *record)
{
	uint32_t id = pp_dataset_image(catalogue->dataset, record,
				       catalogue->archive);
	catalogue->failed |= id == OP_NONE;
	return id;
}

static void remember(struct catalogue *catalogue, struct name_key key,
		     uint32_t id)
{
	uint32_t count = catalogue->known.count;
	struct known_image *known = op_table_get(&catalogue->known, &key);
	if (catalogue->known.count > count)
		known->id = id;
	catalogue->failed |= !known;
}

static uint32_t add_described(struct catalogue *catalogue,
			      const struct pp_scanned_file *file)
{
	const uint64_t *header = file->contents.header;
	const struct pp_name_part *part = &file->name.image;
	struct op_image record = record_of(part, header[PP_FIELD_IS_KERNEL]);
	if (part->kind != PP_PART_ANON)
		record.mtime = header[PP_FIELD_MTIME];
	uint32_t id = add(catalogue, &record);
	remember(catalogue, key_of(catalogue, part, &file->name), id);
	remember(catalogue, key_of(catalogue, part, NULL), id);
	if (!header[PP_FIELD_IS_SPU] || record.kind != OP_IMAGE_FILE)
		return id;
	record.is_spu = true;
	record.embedded_offset = header[PP_FIELD_EMBEDDED_OFFSET];
	return add(catalogue, &record);
}

static uint32_t find_or_add(struct catalogue *catalogue,
			    const struct pp_sample_name *user,
			    const struct pp_name_part *part, bool is_kernel)
{
	const struct name_key keys[] = { key_of(catalogue, part, user),
					 key_of(catalogue, part, NULL) };
	for (size_t i = 0; i < OP_COUNT_OF(keys); i++) {
		const struct known_image *known =
			op_table_find(&catalogue->known, &keys[i]);
		if (known)
			return known->id;
	}
	struct op_image record = record_of(part, is_kernel);
	return add(catalogue, &record);
}

bool pp_add_oprofile_images(struct pp_dataset *dataset,
			    const struct pp_scan *scan, const char *archive,
			    struct pp_file_images *ids)
{
	OP_AUTO(release)
	struct catalogue catalogue = {
		.dataset = dataset,
		.archive = archive,
		.known = OP_TABLE(struct known_image, struct name_key),
	};
	const struct pp_scanned_file *files = scan->files.items;
	/* Plain files first: theirs are the images that have the samples. */
	for (int arcs = 0; arcs < 2; arcs++)
		for (size_t i = 0; i < scan->files.count; i++)
			if (arcs == (files[i].name.callee.kind != PP_PART_NONE))
				ids[i].image =
					add_described(&catalogue, &files[i]);
	for (size_t i = 0; i < scan->files.count; i++) {
		const struct pp_sample_name *name = &files[i].name;
		const uint64_t *header = files[i].contents.header;
		/* Else a rebuilt program's code would be filed under the old.
		 */
		bool own = !(header[PP_FIELD_IS_SPU] &&
			     header[PP_FIELD_EMBEDDED_OFFSET]) &&
			   strcmp(name->app.name, name->image.name) == 0;
		ids[i].app =
			own ? ids[i].image
			    : find_or_add(&catalogue, name, &name->app, false);
		ids[i].callee =
			name->callee.kind
				? find_or_add(&catalogue, name, &name->callee,
					      header[PP_FIELD_CALLEE_IS_KERNEL])
				: OP_NONE;
	}
	return !catalogue.failed;
}
