/* Applying a profile specification to a dataset. */
#include "libop/events/catalogue.h"
#include "libpp/cgroup.h"
#include "libpp/select/spec.h"

#include <strings.h>

/* The terms that an image satisfies. */
enum role {
	AS_APP = 1 << 0,
	AS_CODE = 1 << 1,
	AS_EITHER = 1 << 2,
	EXCLUDED = 1 << 3,
};

/* Those that a context satisfies. */
enum {
	BY_PROGRAM = 1 << 0,
	BY_SAMPLING = 1 << 1,
};

static bool allows_path(const struct pp_spec *spec, enum pp_term term,
			const char *path)
{
	return !spec->values[term].count ||
	       op_list_matches(&spec->values[term], path);
}

static uint8_t roles_of(const struct pp_spec *spec, const char *path)
{
	return AS_APP * allows_path(spec, PP_TERM_IMAGE, path) |
	       AS_CODE * allows_path(spec, PP_TERM_LIB_IMAGE, path) |
	       AS_EITHER * allows_path(spec, PP_TERM_ANY_IMAGE, path) |
	       EXCLUDED * op_list_matches(&spec->values[PP_TERM_IMAGE_EXCLUDE],
					  path);
}

/* @known is false for data that was not separated that way. */
static bool allows_number(const op_list *values, uint64_t number, bool known)
{
	OP_EACH(value, values) {
		uint64_t wanted;
		if (!op_parse_number(*value, UINT64_MAX, &wanted) /* "all" */ ||
		    (known && wanted == number))
			return true;
	}
	return !values->count;
}

/* The name that was asked for also selects the timer that stood in for it. */
static bool allows_event(const op_list *names, const struct op_event *event)
{
	OP_EACH(name, names) {
		if (strcasecmp(*name, event->name) == 0 ||
		    (event->flags & OP_EVENT_STAND_IN &&
		     op_event_names_cycles(*name)))
			return true;
	}
	return !names->count;
}

static bool allows_word(const op_list *words, const char *label)
{
	OP_EACH(word, words)
		if (strcasecmp(*word, label) == 0)
			return true;
	return !words->count;
}

static bool allows_sampling(const struct pp_spec *spec,
			    const struct pp_dataset *dataset, uint32_t id)
{
	const struct op_context *who = &pp_context_at(dataset, id)->who;
	const op_list *values = spec->values;
	const struct op_event *event = &dataset->events.items[who->event];
	return allows_event(&values[PP_TERM_EVENT], event) &&
	       allows_number(&values[PP_TERM_COUNT], event->count, true) &&
	       allows_number(&values[PP_TERM_UNIT_MASK], event->unit_mask,
			     true) &&
	       allows_number(&values[PP_TERM_CPU], who->cpu,
			     who->cpu != OP_NONE) &&
	       allows_word(&values[PP_TERM_STATE],
			   pp_label_of(dataset, id, OP_LABEL_STATE)) &&
	       allows_word(&values[PP_TERM_FUTEX],
			   pp_label_of(dataset, id, OP_LABEL_FUTEX));
}

static bool allows_task(const op_list *patterns, const char *task)
{
	return !patterns->count || (*task ? op_list_matches(patterns, task)
					  : op_list_has(patterns, "none"));
}

static bool allows_program(const struct pp_spec *spec,
			   const struct pp_dataset *dataset, uint32_t id)
{
	const struct op_context *who = &pp_context_at(dataset, id)->who;
	const op_list *values = spec->values;
	return allows_number(&values[PP_TERM_TID], who->tid,
			     who->tid != OP_NONE) &&
	       allows_number(&values[PP_TERM_TGID], who->tgid,
			     who->tgid != OP_NONE) &&
	       allows_task(&values[PP_TERM_TASK],
			   pp_label_of(dataset, id, OP_LABEL_TASK)) &&
	       (!values[PP_TERM_CGROUP].count ||
		pp_cgroup_matches(&values[PP_TERM_CGROUP],
				  pp_label_of(dataset, id, OP_LABEL_CGROUP)));
}

int pp_selector_init(struct pp_selector *selector, const struct pp_spec *spec,
		     const struct pp_dataset *dataset, struct op_error *err)
{
	*selector =
		(struct pp_selector){ dataset,
				      calloc(dataset->images.count + 1, 1),
				      calloc(dataset->contexts.count + 1, 1) };
	if (!selector->image_roles || !selector->contexts)
		return op_out_of_memory(err);
	for (size_t i = 0; i < dataset->images.count; i++)
		selector->image_roles[i] =
			roles_of(spec, dataset->images.items[i].record.path) |
			roles_of(spec,
				 pp_image_title(&dataset->images.items[i]));
	for (uint32_t i = 0; i < dataset->contexts.count; i++)
		selector->contexts[i] =
			BY_PROGRAM * allows_program(spec, dataset, i) |
			BY_SAMPLING * allows_sampling(spec, dataset, i);
	return 0;
}

static bool allows_image(const struct pp_selector *selector, uint32_t context,
			 uint32_t image)
{
	const struct pp_dataset *dataset = selector->dataset;
	uint32_t owner = pp_dataset_owner(
		dataset, pp_context_at(dataset, context), image);
	uint8_t app = selector->image_roles[owner],
		code = selector->image_roles[image];
	return app & AS_APP && code & AS_CODE && (app | code) & AS_EITHER &&
	       !((app | code) & EXCLUDED);
}

bool pp_selects(const struct pp_selector *selector, uint32_t context,
		uint32_t image)
{
	return selector->contexts[context] == (BY_PROGRAM | BY_SAMPLING) &&
	       allows_image(selector, context, image);
}

bool pp_selects_program(const struct pp_selector *selector, uint32_t context)
{
	return selector->contexts[context] & BY_PROGRAM &&
	       allows_image(selector, context,
			    pp_context_at(selector->dataset, context)->who.app);
}

void pp_selector_free(struct pp_selector *selector)
{
	free(selector->image_roles);
	free(selector->contexts);
}
