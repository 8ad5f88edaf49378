/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "agents/itt/names.h"

#include "agents/itt/area.h"
#include "agents/itt/support.h"

#include <inttypes.h>
#include <link.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLOTS (2 * ITT_MAX_NAMES)
#define UNNAMED "(unnamed)"

/* Open addressing; a slot is filled once, its ID last. */
static struct slot {
	struct itt_subject subject;
	uint32_t id;
} slots[SLOTS];

/* Set aside first, for each kind; used once there are no more IDs. */
static uint32_t overflow_ids[ITT_NAME_THREAD + 1];
static bool is_full;

static struct itt_domain unnamed = {
	1, { .text = UNNAMED, .canonical = &unnamed.name }
};

static int compare_texts(const void *left, const void *right)
{
	const struct itt_domain *a = left, *b = right;
	return strcmp(a->name.text, b->name.text);
}

struct itt_domain *itt_intern(const char *text)
{
	static void *tree;
	if (!text)
		return &unnamed;
	ITT_LOCKED;
	struct itt_domain wanted = { .name.text = text };
	struct itt_domain **known = tfind(&wanted, &tree, compare_texts);
	if (known)
		return *known;
	size_t size = strlen(text) + 1;
	struct itt_domain *added = malloc(sizeof(*added) + size);
	if (!added)
		return &unnamed;
	*added = (struct itt_domain){ 1,
				      { .text = memcpy(added + 1, text, size),
					.canonical = &added->name } };
	if (tsearch(added, &tree, compare_texts))
		return added;
	free(added);
	return &unnamed;
}

const struct itt_string *itt_canonical(struct itt_string *string)
{
	if (!string)
		return NULL;
	struct itt_string *canonical = ITT_LOAD(string->canonical);
	if (!canonical) {
		canonical = &itt_intern(string->text)->name;
		ITT_STORE(string->canonical, canonical);
	}
	return canonical;
}

/* The slot that holds @subject, with its ID in @id; else the free one, and 0.
 */
static inline struct slot *find(const struct itt_subject *subject, uint32_t *id)
{
	uint64_t hash = itt_mix((uintptr_t)subject->domain << 16,
				(uintptr_t)subject->name +
					(uintptr_t)subject->function);
	for (uint32_t i = hash >> 40;; i++) {
		struct slot *slot = &slots[i % SLOTS];
		*id = ITT_LOAD(slot->id);
		if (!*id || (slot->subject.name == subject->name &&
			     slot->subject.domain == subject->domain &&
			     slot->subject.function == subject->function &&
			     slot->subject.kind == subject->kind))
			return slot;
	}
}

struct function_name {
	uintptr_t address;
	char text[128];
};

/* As addr2line takes it, and the same in every run. */
static int name_function(struct dl_phdr_info *object, size_t size, void *data)
{
	(void)size;
	struct function_name *function = data;
	uintptr_t address = function->address - object->dlpi_addr;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD ||
		    address - segment->p_vaddr >= segment->p_memsz)
			continue;
		const char *slash = strrchr(object->dlpi_name, '/');
		snprintf(function->text, sizeof(function->text),
			 "%s+0x%" PRIxPTR,
			 slash ? slash + 1 : program_invocation_short_name,
			 address);
		return 1;
	}
	return 0;
}

static void describe(const struct itt_subject *subject, struct itt_name *name)
{
	struct function_name function = { (uintptr_t)subject->function,
					  UNNAMED };
	if (subject->function)
		dl_iterate_phdr(name_function, &function);
	const char *own = subject->name ? subject->name->text : function.text;
	*name = (struct itt_name){ .kind = subject->kind };
	if (subject->kind == ITT_NAME_TASK)
		snprintf(name->text, sizeof(name->text), "%.126s/%.127s",
			 subject->domain->text, own);
	else
		snprintf(name->text, sizeof(name->text), "%s", own);
}

static __attribute__((noinline)) uint32_t add(const struct itt_subject *subject)
{
	if (ITT_LOAD(is_full))
		return overflow_ids[subject->kind];
	/* Before the lock, as the loader has one of its own. */
	struct itt_name name;
	describe(subject, &name);

	ITT_LOCKED;
	for (unsigned kind = 0; kind <= ITT_NAME_THREAD; kind++)
		if (!overflow_ids[kind])
			overflow_ids[kind] = itt_area_add_name(
				&(struct itt_name){ kind, "(too many names)" });
	uint32_t id;
	struct slot *slot = find(subject, &id);
	if (id)
		return id;
	if (!(id = itt_area_add_name(&name))) {
		ITT_STORE(is_full, true);
		return overflow_ids[subject->kind];
	}
	slot->subject = *subject;
	ITT_STORE(slot->id, id);
	return id;
}

uint32_t itt_name_id(const struct itt_subject *subject)
{
	uint32_t id;
	find(subject, &id);
	return id ? id : add(subject);
}
