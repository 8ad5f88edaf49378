/*
 * The names of one process's generated code. A sample's offset is its address
 * and a generation, which tells apart the loads at one address. Code that no
 * file lists yet is remembered with its times, and named once one does.
 */
#ifndef OPD_JIT_H
#define OPD_JIT_H

#include "daemon/mapped_file.h"
#include "daemon/recording.h"

/** What all processes together may take. A zeroed one is unspent. */
struct opd_jit_budget {
	size_t loads, sightings;
};

struct opd_jit;

/**
 * For the process that has the anonymous @image and the thread @tid, and was
 * started at @born or before. @image and @budget must outlive it. NULL when
 * memory runs out.
 */
struct opd_jit *opd_jit_create(const struct op_image *image, uint32_t tid,
			       uint64_t born, struct opd_jit_budget *budget);

/** Accepts NULL. */
void opd_jit_destroy(struct opd_jit *jit);

/** Whether a process announces a jitdump by mapping a file at @path. */
bool opd_jit_is_dump(const char *path);

/** Follow the jitdump that is open as @fd, which @jit takes over. */
void opd_jit_add_dump(struct opd_jit *jit, int fd);

/**
 * The offset for @address as it was at @time. Saves its name, once in an epoch,
 * for the image with the ID @image.
 */
uint64_t opd_jit_offset(struct opd_jit *jit, struct opd_recording *recording,
			uint32_t image, uint64_t address, uint64_t time);

/** The process is ending: open its files before anyone clears them away. */
void opd_jit_end(struct opd_jit *jit);

/** Before a flush: save the names that have come since their samples. */
void opd_jit_name_late(struct opd_jit *jit, struct opd_recording *recording);

#endif
