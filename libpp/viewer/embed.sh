#!/bin/sh
# usage: embed.sh PAGE STYLE SCRIPT...
# Print the viewer as the bytes of a C array. The scripts become one module, so
# they keep each import on one line, and no two share a top-level name.
set -eu
page=$1 style=$2
shift 2

{
	sed '/<link rel="stylesheet"/,$d' "$page"
	echo '<style>'
	cat "$style"
	echo '</style>'
	sed '1,/<link rel="stylesheet"/d' "$page"
	echo '<script type="module">'
	sed '/^import /d; /^\/\*\* @import /d; s/^export //' "$@"
	echo '</script>'
} | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'
