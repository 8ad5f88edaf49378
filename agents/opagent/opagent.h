/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Telling opscope the names of code that a program generates. This is
 * OProfile's interface; link with -lopagent. It works whether or not anything
 * is recording, and from any thread. A failure is NULL or -1, with errno set.
 */
#ifndef OPAGENT_H
#define OPAGENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *op_agent_t;

/** The source line of the code from @vma up to the next entry's. */
struct debug_line_info {
	unsigned long vma;
	unsigned int lineno;
	char const *filename;
};

/** Begin. All the handles of a process stand for the same list of code. */
op_agent_t op_open_agent(void);

/** Finish. What was announced keeps its names until the process ends. */
int op_close_agent(op_agent_t hdl);

/**
 * Announce @code_size bytes at @vma, in place of whatever was there, before
 * they run. @code is not read, and may be NULL.
 */
int op_write_native_code(op_agent_t hdl, char const *symbol_name, uint64_t vma,
			 void const *code, unsigned int code_size);

/** Give the lines, in order of address, of the code announced at @code. */
int op_write_debug_line_info(op_agent_t hdl, void const *code, size_t nr_entry,
			     struct debug_line_info const *compile_map);

/** The code that was announced at @vma is gone. */
int op_unload_native_code(op_agent_t hdl, uint64_t vma);

/* The version of the interface: 1.0. */
int op_major_version(void);
int op_minor_version(void);

#ifdef __cplusplus
}
#endif

#endif
