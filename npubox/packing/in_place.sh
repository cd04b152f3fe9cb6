# PROGRAM NAME ARGUMENT... Runs a copy in the working folder, since many programs look for their data beside their own file.
cp -- "$1" "./$2" || exit 126
"./$2" "${@:3}"
status=$?
rm -f -- "./$2"
exit "$status"
