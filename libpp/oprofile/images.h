/*
 * The images that a session's file names stand for. A header describes only the
 * image that holds the code, so an application or a callee is looked up among
 * the images of the other files.
 */
#ifndef PP_OPROFILE_IMAGES_H
#define PP_OPROFILE_IMAGES_H

#include "libpp/oprofile/scan.h"

/** The dataset's IDs for the parts of one file's name. */
struct pp_file_images {
	uint32_t app, image;
	uint32_t callee; /* OP_NONE unless the file holds arcs */
};

/**
 * Add the images of @scan to @dataset, and fill in @ids for each of its files.
 * False when memory runs out.
 */
OP_MUST_CHECK bool pp_add_oprofile_images(struct pp_dataset *dataset,
					  const struct pp_scan *scan,
					  const char *archive,
					  struct pp_file_images *ids);

#endif
