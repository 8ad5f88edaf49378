/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The structures of the ITT client that programs embed, as far as we read. */
#ifndef ITT_CLIENT_H
#define ITT_CLIENT_H

#include <pthread.h>
#include <stdint.h>

/** A domain or a string handle. The client makes those that precede us. */
struct itt_string {
	const char *text;
	void *wide_text;
	int spare;
	struct itt_string *canonical; /* ours with the same text, once known */
	void *next;
};

struct itt_domain {
	int enabled;
	struct itt_string name;
};

struct itt_id {
	unsigned long long parts[3];
};

typedef void itt_function(void);

struct itt_entry {
	const char *name; /* NULL ends the table */
	itt_function **slot;
	itt_function *stub, *fallback;
	int group;
};

struct itt_client {
	unsigned char magic[8];
	unsigned long version[3];
	long state[3];
	pthread_mutex_t mutex;
	void *library, *error_handler, *paths;
	struct itt_entry *entries;
};

#endif
