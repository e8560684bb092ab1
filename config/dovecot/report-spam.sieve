# Runs when someone puts a message into the junk folder.
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];

if environment :matches "imap.user" "*" {
  pipe :copy "spamd-report" ["spam", "${1}"];
}
