#include "libop/store/codec.h"

/* The low bits of a row's first number; the rest is its count. */
enum {
	ROW_NEW_CONTEXT = 1 << 0,
	ROW_NEW_CALLER = 1 << 1,
	ROW_NEW_WEIGHT = 1 << 2,
	ROW_FLAG_BITS = 3,
};

/* The count field holds counts below this; 0 there means that one follows. */
#define ROW_SMALL_COUNT (UINT64_C(1) << 32)

uint32_t op_read_id(struct op_cursor *in)
{
	uint64_t id = op_read_uleb(in);
	if (id > UINT32_MAX)
		op_cursor_fail(in);
	return (uint32_t)id;
}

/* Append @record with its length in front, and free it. */
static void put_sized(struct op_buffer *out, struct op_buffer *record)
{
	op_put_uleb(out, record->size);
	op_put_bytes(out, record->bytes, record->size);
	out->failed |= record->failed;
	op_buffer_free(record);
}

static struct op_cursor read_sized(struct op_cursor *in)
{
	return op_read_part(in, op_read_uleb(in));
}

static void end_sized(struct op_cursor *in, const struct op_cursor *record)
{
	if (record->failed)
		op_cursor_fail(in);
}

static void put_event(struct op_buffer *out, const struct op_event *event)
{
	struct op_buffer record = { 0 };
	op_put_string(&record, event->name);
	op_put_string(&record, event->description);
	op_put_uleb(&record, event->count);
	op_put_uleb(&record, event->frequency);
	op_put_uleb(&record, event->unit_mask);
	op_put_uleb(&record, event->flags);
	put_sized(out, &record);
}

static struct op_event read_event(struct op_cursor *in)
{
	struct op_cursor record = read_sized(in);
	struct op_event event = { .name = op_read_string(&record) };
	event.description = op_read_string(&record);
	event.count = op_read_uleb(&record);
	event.frequency = op_read_uleb(&record);
	event.unit_mask = op_read_uleb(&record);
	event.flags = op_read_id(&record);
	end_sized(in, &record);
	return event;
}

void op_put_header(struct op_buffer *out, const struct op_epoch_header *header)
{
	op_put_string(out, header->machine.host);
	op_put_string(out, header->machine.architecture);
	op_put_string(out, header->machine.kernel);
	op_put_string(out, header->machine.boot_id);
	op_put_string(out, header->machine.cpu_name);
	op_put_uleb(out, header->machine.cpu_khz);
	op_put_uleb(out, header->separate);
	op_put_uleb(out, header->stacks);
	op_put_uleb(out, header->event_count);
	for (uint32_t i = 0; i < header->event_count; i++)
		put_event(out, &header->events[i]);
}

struct op_epoch_header
op_read_header(struct op_cursor *in,
	       struct op_event events[static OP_MAX_EVENTS])
{
	struct op_epoch_header header = { .events = events };
	header.machine.host = op_read_string(in);
	header.machine.architecture = op_read_string(in);
	header.machine.kernel = op_read_string(in);
	header.machine.boot_id = op_read_string(in);
	header.machine.cpu_name = op_read_string(in);
	header.machine.cpu_khz = op_read_uleb(in);
	header.separate = op_read_id(in);
	header.stacks = op_read_id(in);
	uint32_t count = op_read_id(in);
	if (count > OP_MAX_EVENTS)
		op_cursor_fail(in);
	while (header.event_count < count && !in->failed)
		events[header.event_count++] = read_event(in);
	return header;
}

void op_put_image(struct op_buffer *out, const struct op_image *image)
{
	struct op_buffer record = { 0 };
	op_put_uleb(&record, image->kind);
	op_put_string(&record, image->path);
	op_put_uleb(&record, image->identity.kind);
	op_put_uleb(&record, image->identity.size);
	op_put_bytes(&record, image->identity.bytes, image->identity.size);
	op_put_uleb(&record, image->embedded_offset);
	op_put_uleb(&record, image->start);
	op_put_uleb(&record, image->end);
	op_put_uleb(&record, image->tgid);
	op_put_uleb(&record, image->mtime);
	op_put_uleb(&record, image->is_spu);
	put_sized(out, &record);
}

struct op_image op_read_image(struct op_cursor *in)
{
	struct op_cursor record = read_sized(in);
	struct op_image image = { .kind = op_read_id(&record) };
	image.path = op_read_string(&record);
	uint32_t identity_kind = op_read_id(&record);
	struct op_cursor identity = read_sized(&record);
	image.identity =
		op_identity_make(identity_kind, identity.bytes, identity.size);
	image.embedded_offset = op_read_uleb(&record);
	image.start = op_read_uleb(&record);
	image.end = op_read_uleb(&record);
	image.tgid = op_read_id(&record);
	image.mtime = op_read_uleb(&record);
	image.is_spu = op_read_uleb(&record);
	end_sized(in, &record);
	return image;
}

/* One is added to what may be OP_NONE, which then takes a single byte. */
void op_put_context(struct op_buffer *out, const struct op_context *context)
{
	struct op_buffer record = { 0 };
	op_put_uleb(&record, context->event);
	op_put_uleb(&record, context->app);
	op_put_uleb(&record, (uint32_t)(context->tgid + 1));
	op_put_uleb(&record, (uint32_t)(context->tid + 1));
	op_put_uleb(&record, (uint32_t)(context->cpu + 1));
	for (size_t i = 0; i < OP_LABEL_KINDS; i++)
		op_put_uleb(&record, context->labels[i]);
	put_sized(out, &record);
}

struct op_context op_read_context(struct op_cursor *in)
{
	struct op_cursor record = read_sized(in);
	struct op_context context = { .event = op_read_id(&record) };
	context.app = op_read_id(&record);
	context.tgid = op_read_id(&record) - 1;
	context.tid = op_read_id(&record) - 1;
	context.cpu = op_read_id(&record) - 1;
	for (size_t i = 0; i < OP_LABEL_KINDS && op_cursor_left(&record); i++)
		context.labels[i] = op_read_id(&record);
	end_sized(in, &record);
	return context;
}

void op_put_location(struct op_buffer *out, struct op_location location)
{
	op_put_uleb(out, location.image);
	op_put_uleb(out, location.offset);
}

struct op_location op_read_location(struct op_cursor *in)
{
	struct op_location location = { .image = op_read_id(in) };
	location.offset = op_read_uleb(in);
	return location;
}

/* Most nodes continue the chain of the one before: one bit says so. */
void op_put_node(struct op_buffer *out, struct op_node node, uint32_t id)
{
	bool continues = node.parent == id - 1;
	op_put_uleb(out, (uint64_t)node.location << 1 | continues);
	if (!continues)
		op_put_uleb(out, id - node.parent);
}

struct op_node op_read_node(struct op_cursor *in, uint32_t id)
{
	uint64_t first = op_read_uleb(in);
	uint32_t distance = first & 1 ? 1 : op_read_id(in);
	if (first >> 1 > UINT32_MAX || !distance || distance > id)
		op_cursor_fail(in);
	return (struct op_node){ id - distance, (uint32_t)(first >> 1) };
}

void op_put_symbol(struct op_buffer *out, const struct op_symbol *symbol)
{
	op_put_uleb(out, symbol->offset);
	op_put_uleb(out, symbol->size);
	op_put_string(out, symbol->name);
}

struct op_symbol op_read_symbol(struct op_cursor *in)
{
	struct op_symbol symbol = { .offset = op_read_uleb(in) };
	symbol.size = op_read_uleb(in);
	symbol.name = op_read_string(in);
	return symbol;
}

void op_put_arc(struct op_buffer *out, const struct op_arc *arc)
{
	op_put_uleb(out, arc->context);
	op_put_uleb(out, arc->caller);
	op_put_uleb(out, arc->callee);
	op_put_uleb(out, arc->count);
}

struct op_arc op_read_arc(struct op_cursor *in)
{
	struct op_arc arc = { .context = op_read_id(in) };
	arc.caller = op_read_id(in);
	arc.callee = op_read_id(in);
	arc.count = op_read_uleb(in);
	return arc;
}

void op_put_slice(struct op_buffer *out, const struct op_slice *slice)
{
	op_put_uleb(out, slice->sequence);
	op_put_uleb(out, slice->start);
	op_put_uleb(out, slice->end - slice->start);
	op_put_uleb(out, slice->wall_end);
}

struct op_slice op_read_slice(struct op_cursor *in)
{
	struct op_slice slice = { .sequence = op_read_uleb(in) };
	slice.start = op_read_uleb(in);
	slice.end = slice.start + op_read_uleb(in);
	slice.wall_end = op_read_uleb(in);
	return slice;
}

void op_put_accounts(struct op_buffer *out, const struct op_accounts *accounts)
{
	struct op_buffer record = { 0 };
	for (size_t i = 0; i < OP_ACCOUNT_COUNT; i++)
		op_put_uleb(&record, accounts->of[i]);
	put_sized(out, &record);
}

struct op_accounts op_read_accounts(struct op_cursor *in)
{
	struct op_cursor record = read_sized(in);
	struct op_accounts accounts = { 0 };
	for (size_t i = 0; i < OP_ACCOUNT_COUNT && op_cursor_left(&record); i++)
		accounts.of[i] = op_read_uleb(&record);
	end_sized(in, &record);
	return accounts;
}

void op_put_row(struct op_buffer *out, struct op_row_coder *coder,
		const struct op_row *row)
{
	struct op_row_key *previous = &coder->previous;
	uint64_t count = row->tally.count;
	unsigned flags = 0;
	if (row->key.context != previous->context)
		flags |= ROW_NEW_CONTEXT;
	if (row->key.caller != previous->caller)
		flags |= ROW_NEW_CALLER;
	if (row->tally.weight != count * coder->period)
		flags |= ROW_NEW_WEIGHT;

	uint64_t small_count = count < ROW_SMALL_COUNT ? count : 0;
	op_put_uleb(out, small_count << ROW_FLAG_BITS | flags);
	if (!small_count)
		op_put_uleb(out, count);
	if (flags & ROW_NEW_CONTEXT) {
		op_put_uleb(out, row->key.context);
		previous->offset = 0;
	}
	op_put_uleb(out, row->key.offset - previous->offset);
	if (flags & ROW_NEW_CALLER)
		op_put_sleb(out, (int64_t)row->key.caller - previous->caller);
	if (flags & ROW_NEW_WEIGHT) {
		op_put_uleb(out, row->tally.weight);
		coder->period = row->tally.weight / OP_MAX(count, 1);
	}
	*previous = row->key;
}

struct op_row op_read_row(struct op_cursor *in, struct op_row_coder *coder)
{
	struct op_row_key *key = &coder->previous;
	uint64_t first = op_read_uleb(in);
	struct op_tally tally = { .count = first >> ROW_FLAG_BITS };
	if (!tally.count)
		tally.count = op_read_uleb(in);
	if (first & ROW_NEW_CONTEXT) {
		key->context = op_read_id(in);
		key->offset = 0;
	}
	key->offset += op_read_uleb(in);
	if (first & ROW_NEW_CALLER)
		key->caller += (uint32_t)op_read_sleb(in);
	tally.weight = tally.count * coder->period;
	if (first & ROW_NEW_WEIGHT) {
		tally.weight = op_read_uleb(in);
		coder->period = tally.weight / OP_MAX(tally.count, 1);
	}
	return (struct op_row){ *key, tally };
}
