#!/bin/sh
# only_mem.sh OBJECT...: fails if an object needs anything but memcpy, memmove, memset and memcmp.
for object; do
    needs=$(nm -u "$object" | awk '{ print $2 }' | sort | tr '\n' ' ')
    [ "$needs" = "memcmp memcpy memmove memset " ] || { echo "FAIL $object needs $needs" && exit 1; }
    echo "ok   ${object##*/} needs only $needs"
done
