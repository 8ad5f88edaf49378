/*
 * usage: resolve [OPTION...] BUILD PATH <ADDRESSES
 * Resolve hex link-time addresses of the ELF file BUILD as if it had been
 * recorded at PATH. Each gives a line, with tabs: the symbol or "-", the
 * source, and each inlined function with the source of its call.
 */
#include "libpp/symbols/resolve.h"
#include "libpp/symbols/binary.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct options {
	struct pp_image image;
	struct pp_search search;
	struct pp_request request;
	bool offsets; /* the input is offsets, not addresses */
};

static bool parse_option(int letter, struct options *options)
{
	struct op_image *record = &options->image.record;
	switch (letter) {
	case 'a':
		options->image.archive = optarg;
		return true;
	case 'c':
		options->image.copy = optarg;
		return true;
	case 'e':
		return op_parse_number(optarg, UINT64_MAX,
				       &record->embedded_offset);
	case 'i':
		options->request.inlines = true;
		return true;
	case 'k':
		record->kind = OP_IMAGE_KERNEL;
		return true;
	case 'K':
		record->kind = OP_IMAGE_MODULE;
		return true;
	case 'l':
		options->request.lines = true;
		return true;
	case 'm': /* as OProfile recorded it, with no identity */
		return op_parse_number(optarg, UINT64_MAX, &record->mtime);
	case 'n':
		options->request.demangling = PP_DEMANGLE_NONE;
		return true;
	case 'o':
		options->offsets = true;
		return true;
	case 'p':
		return op_list_split(&options->search.image_path, optarg);
	case 'r':
		options->search.root = optarg;
		return true;
	default:
		return false;
	}
}

static void print_source(struct pp_source source)
{
	printf("\t%s:%" PRIu32, source.file ? source.file : "??", source.line);
}

static void print_place(const struct pp_names *names,
			const struct pp_place *place)
{
	const char *name = names->symbols.items[place->symbol].name;
	printf("%s", name ? name : "-");
	print_source(place->source);
	for (uint32_t i = 0; i < place->inline_count; i++) {
		const struct pp_inline *frame =
			&names->inlines.items[place->first_inline + i];
		printf("\t%s", frame->name);
		print_source(frame->call);
	}
	printf("\n");
}

static int run(struct options *options, const char *build, struct op_error *err)
{
	struct op_image *record = &options->image.record;
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	if (pp_elf_file_open(&file, build, record->embedded_offset, err) < 0)
		return -1;
	if (!record->mtime)
		record->identity = op_elf_identity(&file.elf);
	OP_AUTO_ARRAY OP_ARRAY(struct op_location) locations = { 0 };
	for (uint64_t number; scanf("%" SCNx64, &number) == 1;) {
		struct op_location location = { .offset = number };
		if (!options->offsets &&
		    !pp_offset_of(record, &file.elf, number, &location.offset))
			return op_reject(err, "an address is not in the file");
		if (!OP_APPEND(&locations, location))
			return op_out_of_memory(err);
	}
	struct pp_request *request = &options->request;
	request->images = &options->image;
	request->image_count = 1;
	request->locations = locations.items;
	request->location_count = locations.count;
	request->search = &options->search;
	OP_AUTO(pp_names_free) struct pp_names names = { 0 };
	if (pp_resolve(request, &names, &op_stderr_log, err) < 0)
		return -1;
	for (size_t i = 0; i < locations.count; i++)
		print_place(&names, &names.places[i]);
	return 0;
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	struct op_error err = { .message = "bad arguments" };
	bool ok = true;
	for (int letter;
	     (letter = getopt(argc, argv, "a:c:e:ikKlm:nop:r:")) > 0;)
		ok &= parse_option(letter, &options);
	ok &= argc - optind == 2;
	if (ok) {
		options.image.record.path = argv[optind + 1];
		ok = run(&options, argv[optind], &err) == 0;
	}
	if (!ok)
		fprintf(stderr, "resolve: %s\n", err.message);
	op_list_free(&options.search.image_path);
	return !ok;
}
