#!/bin/sh
# The go command runs each of its tools through this script, by -toolexec. It gives the linker -randlayout, which
# shuffles the functions. Unlike -ldflags, that is not replaced by the build's own -ldflags.
tool=$1
shift
case $tool in
*/link) "$tool" -help 2>&1 | grep -q -e -randlayout || exec "$tool" "$@" ;;
*) exec "$tool" "$@" ;;
esac

if [ "$1" != -V=full ]; then
	: >"$GOTUNE_SHUFFLED"
	# Debugging information is never loaded, and takes much of a link's time.
	exec "$tool" -w "-randlayout=$GOTUNE_LAYOUT" "$@"
fi

# With a version for each layout, the go command takes no other layout's program to be up to date.
version=$("$tool" -V=full) || exit
case $version in
*buildID=*) echo "$version-$GOTUNE_LAYOUT" ;;
*) echo "$version layout=$GOTUNE_LAYOUT" ;;
esac
