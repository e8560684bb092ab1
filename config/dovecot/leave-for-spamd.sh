if [ -w "$spool" ] && read -r random </proc/sys/kernel/random/uuid; then
    # The file is whole once it ends with this random word. To rename it would take twice as long.
    describe "$@" >"$spool/$$.$random" && exec cat - /proc/self/fd/3 >>"$spool/$$.$random" 3<<END
$random
END
    rm -f "$spool/$$.$random"
fi
