# Runs when someone moves, copies or uploads a message. It tells spamd of each move that may concern a junk
# folder, and spamd decides what that teaches, and for whom.
require ["vnd.dovecot.pipe", "vnd.dovecot.imapsieve", "copy", "environment", "variables", "mailbox", "special-use"];

if environment :matches "imap.mailbox" "*" {
  set "target" "${1}";
}
if environment :is "imap.cause" "APPEND" {
  # Some mail programs move by uploading, which hides the source. Mail that spamd tagged came from junk.
  if allof (exists "X-Spamd-Verdict", header :is "X-Spam-Flag" "YES") {
    set "source_use" "junk";
  }
} elsif environment :matches "vnd.dovecot.mailbox-from" "*" {
  set "source" "${1}";
}

# Other moves start no program. These are only parts of words: spamd goes by the whole name.
if not string :comparator "i;ascii-casemap" :contains ["${source}", "${source_use}", "${target}"] [
  "@JUNK_NAME@", "junk", "spam", "nerwünscht", "sirable", "pourriel", "no deseado", "indesiderat", "lixo el",
  "ongewenst", "skräp", "uønsket", "søppel", "roskaposti", "mieci", "nevyž", "levélszemét", "gereksiz",
  "stenmeyen", "пам", "СПАМ", "ежелательн", "迷惑", "垃圾", "스팸", "정크"
] {
  stop;
}

if not string :is "${source}" "" {
  if not mailboxexists "${source}" {
    set "source" "";  # whoever may only read a shared folder does not speak for its owner
  } elsif specialuse_exists "${source}" "\\Junk" {
    set "source_use" "junk";
  }
}

set "top" "${target}";
if string :matches "${target}" ["@PREFIX@*/*", "@PREFIX@*.*"] {
  set "top" "@PREFIX@${1}";
}
if specialuse_exists "${target}" "\\Junk" {
  set "target_use" "junk";
} elsif anyof (specialuse_exists "${target}" "\\Trash", specialuse_exists "${top}" "\\Trash") {
  set "target_use" "trash";
}

if environment :matches "imap.user" "*" {
  pipe :copy "spamd-report" ["${1}", "${source}", "${source_use}", "${target}", "${target_use}"];
}
