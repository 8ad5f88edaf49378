/*
 * The jobs that find lines and inlined frames. A large binary is shared among
 * several. A reply has, for each address with a line, its index, its source,
 * and its inlined functions with their calls. A string is a number, followed
 * by the text if the number is new; 0 is NULL.
 */
#include "libop/cleanup.h"
#include "libpp/symbols/binary.h"
#include "libpp/symbols/demangle.h"
#include "libpp/symbols/dwarf/overlays.h"
#include "libpp/symbols/go.h"
#include "libpp/symbols/target.h"
#include "libpp/symbols/workers.h"

/* Bytes of DWARF entries below which another worker would not pay. */
#define MIN_SHARE_SIZE (UINT64_C(4) << 20)
/* Each share holds the strings, and all that is compressed, in memory. */
#define MAX_SHARES 4

/* What is asked of one target, and the answers. */
struct inquiry {
	struct pp_target *target;
	OP_ARRAY(uint64_t) addresses; /* ascending and distinct */
	struct pp_place *answers;
	unsigned share_count;
};

struct share {
	const struct inquiry *inquiry;
	unsigned number;
};

struct writer {
	struct op_buffer *reply;
	struct op_pool sent;
	enum pp_demangling style;
};

static void put_text(struct writer *writer, const char *text,
		     enum pp_demangling style)
{
	if (!text) {
		op_put_uleb(writer->reply, 0);
		return;
	}
	uint32_t known = writer->sent.table.count;
	uint32_t id = op_pool_intern(&writer->sent, text, strlen(text));
	writer->reply->failed |= id == OP_NONE;
	op_put_uleb(writer->reply, id + 1);
	if (id == known)
		pp_demangle(text, style, writer->reply);
}

static void put_source(struct writer *writer, struct pp_source source)
{
	put_text(writer, source.file, PP_DEMANGLE_NONE);
	op_put_uleb(writer->reply, source.line);
}

static void put_frames(void *context, const struct pp_frames *frames)
{
	struct writer *writer = context;
	op_put_uleb(writer->reply, frames->index);
	put_source(writer, frames->source);
	op_put_uleb(writer->reply, frames->inlines.count);
	OP_EACH(frame, &frames->inlines) {
		put_text(writer, frame->name, writer->style);
		put_source(writer, frame->call);
	}
}

static const char *dwarf_path(const struct pp_found *found)
{
	return found->dwarf_is_separate ? found->debug_path : found->path;
}

static void read_go_lines(const struct pp_dwarf_query *query)
{
	PP_AUTO_GO_TABLE struct pp_go_table table = { 0 };
	struct pp_go_function function = { 0 };
	if (!pp_go_table_open(&table, query->elf))
		return;
	for (size_t i = 0; i < query->count; i++) {
		uint64_t address = query->addresses[i];
		if (!pp_go_function_at(&table, address, &function))
			continue;
		struct pp_frames frames = {
			.index = i,
			.source = pp_go_source(&table, &function, address),
		};
		query->receive(query->context, &frames);
	}
}

static int read_dwarf(const struct pp_target *target,
		      const struct pp_dwarf_query *query, struct op_error *err)
{
	const struct op_image *record = &target->image->record;
	if (!record->is_spu)
		return pp_dwarf_read(query, err);
	PP_AUTO_ELF_FILE struct pp_elf_file binary = { 0 };
	if (pp_elf_file_open(&binary, target->found->path,
			     record->embedded_offset, err) < 0)
		return -1;
	return pp_dwarf_read_spu(query, &binary.elf, err);
}

static int run(const void *input, struct op_buffer *reply, struct op_error *err)
{
	const struct share *share = input;
	const struct pp_target *target = share->inquiry->target;
	const char *path = dwarf_path(target->found);
	uint64_t offset = target->found->dwarf_is_separate
				  ? 0
				  : target->image->record.embedded_offset;
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	if (pp_elf_file_open(&file, path, offset, err) < 0)
		return -1;
	PP_AUTO_ELF_FILE struct pp_elf_file common = { 0 };
	const char *common_path = target->found->common_path;
	if (common_path && pp_elf_file_open(&common, common_path, 0, err) < 0)
		return -1;
	struct writer writer = { .reply = reply,
				 .style = target->request->demangling };
	struct pp_dwarf_query query = {
		.elf = &file.elf,
		.common = common_path ? &common.elf : NULL,
		.addresses = share->inquiry->addresses.items,
		.count = share->inquiry->addresses.count,
		.share = share->number,
		.share_count = share->inquiry->share_count,
		.inlines = target->request->inlines &&
			   !target->found->common_is_missing,
		.receive = put_frames,
		.context = &writer,
	};
	int result = 0;
	if (target->found->dwarf_size)
		result = read_dwarf(target, &query, err);
	else
		read_go_lines(&query);
	op_pool_free(&writer.sent);
	return result;
}

struct reader {
	struct op_cursor in;
	struct pp_names *names;
	OP_ARRAY(const char *) texts;
	bool out_of_memory;
};

static const char *take_text(struct reader *reader)
{
	uint64_t id = op_read_uleb(&reader->in) - 1;
	if (id == reader->texts.count) {
		const char *text = op_pool_add(&reader->names->strings,
					       op_read_string(&reader->in));
		reader->out_of_memory |=
			!text || !OP_APPEND(&reader->texts, text);
	}
	return id < reader->texts.count ? reader->texts.items[id] : NULL;
}

static struct pp_source take_source(struct reader *reader)
{
	struct pp_source source = { .file = take_text(reader) };
	source.line = op_read_uleb(&reader->in);
	return source;
}

static struct pp_place take_frames(struct reader *reader)
{
	struct pp_names *names = reader->names;
	struct pp_place place = { .source = take_source(reader),
				  .first_inline = names->inlines.count };
	for (uint64_t left = op_read_uleb(&reader->in);
	     left && !reader->in.failed; left--) {
		struct pp_inline frame = { .name = take_text(reader) };
		frame.call = take_source(reader);
		if (frame.name)
			reader->out_of_memory |=
				!OP_APPEND(&names->inlines, frame);
	}
	place.inline_count = names->inlines.count - place.first_inline;
	return place;
}

static bool take_reply(const struct inquiry *inquiry, struct op_cursor in,
		       struct pp_names *names)
{
	struct reader reader = { .in = in, .names = names };
	while (op_cursor_left(&reader.in) && !reader.out_of_memory) {
		uint64_t index = op_read_uleb(&reader.in);
		struct pp_place answer = take_frames(&reader);
		if (index < inquiry->addresses.count &&
		    !inquiry->answers[index].source.file)
			inquiry->answers[index] = answer;
	}
	op_array_free(&reader.texts);
	return !reader.out_of_memory;
}

/* SPU code is asked for by its offset, as overlays share their addresses. */
static uint64_t key_of(const struct pp_target *target, uint64_t offset,
		       uint64_t address)
{
	return target->image->record.is_spu ? offset : address;
}

static bool list_addresses(struct inquiry *inquiry)
{
	const struct pp_target *target = inquiry->target;
	const struct pp_request *request = target->request;
	if (!OP_RESERVE(&inquiry->addresses,
			target->count + target->functions.count))
		return false;
	uint64_t *addresses = inquiry->addresses.items;
	size_t count = 0;
	if (request->lines || request->inlines)
		for (size_t i = 0; i < target->count; i++)
			addresses[count++] = key_of(target, target->offsets[i],
						    target->places[i].address);
	if (request->symbol_lines)
		OP_EACH(function, &target->functions)
			addresses[count++] = key_of(target, function->offset,
						    function->address);
	op_sort(addresses, count, sizeof(*addresses), op_compare_leading_u64);
	for (size_t i = 0; i < count; i++)
		if (!i || addresses[i] != addresses[i - 1])
			addresses[inquiry->addresses.count++] = addresses[i];
	inquiry->answers = calloc(count + 1, sizeof(*inquiry->answers));
	return inquiry->answers != NULL;
}

static const struct pp_place *answer_for(const struct inquiry *inquiry,
					 uint64_t offset, uint64_t address)
{
	address = key_of(inquiry->target, offset, address);
	return &inquiry->answers[OP_FIND_FLOOR(&inquiry->addresses, address) -
				 inquiry->addresses.items];
}

static void apply_answers(const struct inquiry *inquiry)
{
	struct pp_target *target = inquiry->target;
	const struct pp_request *request = target->request;
	if (request->symbol_lines)
		OP_EACH(function, &target->functions)
			function->source = answer_for(inquiry, function->offset,
						      function->address)
						   ->source;
	if (!request->lines && !request->inlines)
		return;
	for (size_t i = 0; i < target->count; i++) {
		struct pp_place *place = &target->places[i];
		const struct pp_place *answer =
			answer_for(inquiry, target->offsets[i], place->address);
		place->source = answer->source;
		place->first_inline = answer->first_inline;
		place->inline_count = answer->inline_count;
	}
}

struct plan {
	OP_ARRAY(struct inquiry) inquiries;
	OP_ARRAY(struct share) shares;
	OP_ARRAY(struct pp_job) jobs; /* one for each share */
};

static void plan_free(struct plan *plan)
{
	OP_EACH(inquiry, &plan->inquiries) {
		op_array_free(&inquiry->addresses);
		free(inquiry->answers);
	}
	OP_EACH(job, &plan->jobs)
		op_buffer_free(&job->reply);
	op_array_free(&plan->inquiries);
	op_array_free(&plan->shares);
	op_array_free(&plan->jobs);
}

static bool plan_inquiry(struct plan *plan, struct pp_target *target)
{
	const struct pp_request *request = target->request;
	if (target->unreadable ||
	    !(target->found->dwarf_size || target->found->is_go) ||
	    !(request->lines || request->inlines ||
	      (request->symbol_lines && target->functions.count)))
		return true;
	struct inquiry *inquiry = OP_PUSH(&plan->inquiries);
	if (!inquiry)
		return false;
	inquiry->target = target;
	return list_addresses(inquiry);
}

static bool plan_jobs(struct plan *plan)
{
	size_t workers = OP_MIN(pp_worker_count(), MAX_SHARES);
	OP_EACH(inquiry, &plan->inquiries) {
		uint64_t size = inquiry->target->found->dwarf_size;
		inquiry->share_count =
			inquiry->target->image->record.is_spu
				? 1
				: OP_MIN(size / MIN_SHARE_SIZE + 1, workers);
		for (unsigned i = 0; i < inquiry->share_count; i++)
			if (!OP_APPEND(&plan->shares,
				       (struct share){ inquiry, i }))
				return false;
	}
	OP_EACH(share, &plan->shares) {
		const struct inquiry *inquiry = share->inquiry;
		struct pp_job job = {
			.run = run,
			.input = share,
			.cost = inquiry->target->found->dwarf_size /
				inquiry->share_count,
		};
		if (!OP_APPEND(&plan->jobs, job))
			return false;
	}
	return true;
}

/* All of a binary's lines or none, however many workers shared it. */
static bool take_replies(const struct inquiry *inquiry,
			 const struct pp_job *jobs, struct pp_names *names,
			 const struct op_log *log)
{
	for (unsigned i = 0; i < inquiry->share_count; i++) {
		if (!jobs[i].failed)
			continue;
		struct op_cursor in = op_buffer_cursor(&jobs[i].reply);
		op_warn(log,
			"the debug information in %s cannot be read (%s), so "
			"it gives no lines; reinstall or rebuild it",
			dwarf_path(inquiry->target->found),
			op_read_string(&in));
		return true;
	}
	for (unsigned i = 0; i < inquiry->share_count; i++)
		if (!take_reply(inquiry, op_buffer_cursor(&jobs[i].reply),
				names))
			return false;
	apply_answers(inquiry);
	const struct pp_target *target = inquiry->target;
	if (target->request->inlines && target->found->common_is_missing)
		op_warn(log,
			"%s gives no inlined functions without the file that "
			"its .gnu_debugaltlink names; install that, or give "
			"its directory with --image-path",
			dwarf_path(target->found));
	return true;
}

int pp_read_sources(struct pp_target *targets, size_t count,
		    struct pp_names *names, const struct op_log *log,
		    struct op_error *err)
{
	OP_AUTO(plan_free) struct plan plan = { 0 };
	for (size_t i = 0; i < count; i++)
		if (!plan_inquiry(&plan, &targets[i]))
			return op_out_of_memory(err);
	if (!plan_jobs(&plan))
		return op_out_of_memory(err);
	const struct pp_job *jobs = plan.jobs.items;
	if (pp_run_jobs(plan.jobs.items, plan.jobs.count, PP_STALL_SECONDS,
			err) < 0)
		return -1;
	OP_EACH(inquiry, &plan.inquiries) {
		if (!take_replies(inquiry, jobs, names, log))
			return op_out_of_memory(err);
		jobs += inquiry->share_count;
	}
	return 0;
}
