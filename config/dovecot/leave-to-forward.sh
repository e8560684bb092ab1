if [ -w "$spool" ] && read -r random </proc/sys/kernel/random/uuid; then
    name=$$.$random
    if describe "$@" >"$spool/.$name"; then
        cat >>"$spool/.$name" && mv "$spool/.$name" "$spool/$name" || { rm -f "$spool/.$name"; exit 1; }
        @FOLDER@/spamd-forward </dev/null >/dev/null 2>&1 &
        exit
    fi
    rm -f "$spool/.$name"
fi
