/*
 * Each CPU model's own events, from libpfm4. It is loaded only when a name is
 * found nowhere else, so that the commands run without it and, as a rule, do
 * not pay for its megabytes of tables.
 */
#include "libop/events/providers.h"

#ifdef HAVE_LIBPFM

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#define POINTER(name) __typeof__(pfm_##name) *name /* NOLINT: a declaration */
#define FIND(library, name) (pfm.name = dlsym(library, "pfm_" #name))

/* The library's state is the process's, and so is this. */
static struct {
	bool tried, ready;
	POINTER(initialize);
	POINTER(strerror);
	POINTER(get_pmu_info);
	POINTER(get_event_next);
	POINTER(get_event_info);
	POINTER(get_event_attr_info);
	POINTER(get_os_event_encoding);
} pfm;

static bool load(void)
{
	if (pfm.tried)
		return pfm.ready;
	pfm.tried = true;
	void *library = dlopen("libpfm.so.4", RTLD_LAZY);
	pfm.ready = library && FIND(library, initialize) &&
		    FIND(library, strerror) && FIND(library, get_pmu_info) &&
		    FIND(library, get_event_next) &&
		    FIND(library, get_event_info) &&
		    FIND(library, get_event_attr_info) &&
		    FIND(library, get_os_event_encoding) &&
		    pfm.initialize() == PFM_SUCCESS;
	return pfm.ready;
}

/* Move *@id on to the next PMU of this machine's cores. */
static bool next_core(int *id, pfm_pmu_info_t *info)
{
	while (++*id < PFM_PMU_MAX) {
		*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
		if (pfm.get_pmu_info(*id, info) == PFM_SUCCESS &&
		    info->is_present && info->type == PFM_PMU_TYPE_CORE)
			return true;
	}
	return false;
}

static void add_code(struct op_event_spec *spec,
		     const struct perf_event_attr *attr)
{
	/* A model's PMU and the architectural one describe the same cores. */
	for (uint32_t i = 0; i < spec->code_count; i++)
		if (spec->codes[i].type == attr->type)
			return;
	if (spec->code_count < OP_MAX_CORE_PMUS)
		spec->codes[spec->code_count++] = (struct op_event_code){
			.type = attr->type,
			.config = { attr->config, attr->config1, attr->config2 }
		};
}

static int ask(const char *pmu, const char *event, const char *masks,
	       struct perf_event_attr *attr)
{
	char text[1024];
	pfm_perf_encode_arg_t request = { .attr = attr,
					  .size = sizeof(request) };
	*attr = (struct perf_event_attr){ .size = sizeof(*attr) };
	snprintf(text, sizeof(text), "%s::%s%s%s", pmu, event,
		 *masks && *masks != ':' ? ":" : "", masks);
	return pfm.get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3,
					 PFM_OS_PERF_EVENT, &request);
}

static int encode(const struct op_event_type *type, const char *masks,
		  struct op_event_spec *spec, struct op_error *err)
{
	pfm_pmu_info_t core;
	int refusal = PFM_ERR_NOTFOUND;
	spec->code_count = 0;
	for (int id = PFM_PMU_NONE; next_core(&id, &core);) {
		struct perf_event_attr attr;
		int result = ask(core.name, type->name, masks, &attr);
		/* It has no default of its own, so the first mask is ours. */
		if (result == PFM_ERR_UMASK && !*masks && type->mask_count)
			result = ask(core.name, type->name, type->masks->name,
				     &attr);
		if (result == PFM_SUCCESS)
			add_code(spec, &attr);
		else if (result != PFM_ERR_NOTFOUND)
			refusal = result;
	}
	return spec->code_count
		       ? 0
		       : op_reject(err, "libpfm4: %s", pfm.strerror(refusal));
}

static bool visit_event(int index, const struct op_event_walk *walk)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	OP_AUTO_ARRAY OP_ARRAY(struct op_unit_mask) masks = { 0 };
	bool has_default = false;
	if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return false;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) !=
			    PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_default |= mask.is_dfl;
		if (!OP_APPEND(&masks,
			       (struct op_unit_mask){ mask.code, mask.name,
						      mask.desc, mask.is_dfl }))
			return false;
	}
	if (masks.count && !has_default)
		masks.items[0].is_default = true;
	struct op_event_type type = { .name = event.name,
				      .description = event.desc,
				      .number = event.code,
				      .min_count = OP_USUAL_MIN_COUNT,
				      .masks = masks.items,
				      .mask_count = masks.count,
				      .masks_combine = true,
				      .encode = encode };
	return walk->visit(walk->context, &type);
}

bool op_libpfm_each(const struct op_event_walk *walk)
{
	pfm_pmu_info_t core;
	for (int id = PFM_PMU_NONE; load() && next_core(&id, &core);)
		for (int index = core.first_event; index >= 0;
		     index = pfm.get_event_next(index))
			if (visit_event(index, walk))
				return true;
	return false;
}

#else

bool op_libpfm_each(const struct op_event_walk *walk)
{
	(void)walk;
	return false;
}

#endif
