/* An image as the post-processors know it. */
#ifndef PP_IMAGE_H
#define PP_IMAGE_H

#include "libop/array.h"
#include "libop/store/records.h"

/** Its strings belong to the dataset that it is part of. */
struct pp_image {
	struct op_image record;
	/** Names saved while recording, by offset. They do not overlap. */
	OP_ARRAY(struct op_symbol) saved;
	/** The session's copy of the ELF file, or NULL. */
	const char *copy;
	/** The archive that it was read from, or NULL: a root for its files. */
	const char *archive;
	/** What an image inside another file is called; else NULL. */
	const char *name;
	/** Why no file may give it names, with the remedy; else NULL. */
	const char *fault;
};

/** What tells it from other images: its own name, else its path. */
static inline const char *pp_image_title(const struct pp_image *image)
{
	return image->name ? image->name : image->record.path;
}

/** The saved name that covers @offset, or NULL. */
static inline const struct op_symbol *pp_saved_at(const struct pp_image *image,
						  uint64_t offset)
{
	const struct op_symbol *saved = OP_FIND_FLOOR(&image->saved, offset);
	return saved && offset - saved->offset < saved->size ? saved : NULL;
}

#endif
