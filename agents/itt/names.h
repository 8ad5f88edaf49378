/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Domains, string handles and the IDs of names. All last until exit. */
#ifndef ITT_NAMES_H
#define ITT_NAMES_H

#include "agents/itt/client.h"
#include "agents/itt/protocol.h"

/** Our one domain with @text; its name serves as a handle. Never NULL. */
struct itt_domain *itt_intern(const char *text);

/** Our twin of @string, which may be the client's, or NULL. */
const struct itt_string *itt_canonical(struct itt_string *string);

/** What a name stands for. Its strings are canonical or NULL. */
struct itt_subject {
	enum itt_name_kind kind;
	const struct itt_string *domain, *name;
	const void *function; /* in place of a name */
};

/** Takes no lock once it is known. Past the limit, all get the same ID. */
uint32_t itt_name_id(const struct itt_subject *subject);

#endif
