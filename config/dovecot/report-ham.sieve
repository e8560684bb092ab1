# Runs when someone takes a message out of the junk folder, or uploads one to the inbox.
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables", "special-use"];

# Some mail programs move by uploading, which hides the source. Mail that spamd tagged came from junk.
if environment :is "imap.cause" "APPEND" {
  if not allof (exists "X-Spamd-Verdict", header :is "X-Spam-Flag" "YES") {
    stop;
  }
}

# Deleting spam, or moving it to another junk folder, does not make it ham. Such a folder is known by its
# flag, or by the name that mail programs give it. A part of a word stands for its several forms.
if environment :matches "imap.mailbox" "*" {
  set "folder" "${1}";
}
if anyof (
  specialuse_exists "${folder}" "\\Trash",
  specialuse_exists "${folder}" "\\Junk",
  string :comparator "i;ascii-casemap" :matches "${folder}" ["bin", "*/bin", "*.bin", "* bin", "kos"],
  string :comparator "i;ascii-casemap" :contains "${folder}" [
    "trash", "deleted", "rubbish", "wastebasket", "recycle", "expunged",
    "papierkorb", "gelöscht", "corbeille", "supprimé", "papelera", "eliminad", "borrad", "paperera",
    "cestino", "eliminat", "lixeira", "lixo", "excluíd", "apagad", "reciclagem", "prullen", "verwijderd",
    "papperskorg", "borttag", "papirkurv", "slettet", "slettede", "roskakori", "poistetut", "rusl",
    "kosz", "usunię", "koš", "odstraněn", "odstránen", "smazan", "kuka", "lomtár", "törölt", "gunoi",
    "șterse", "smeće", "smeti", "izbrisan", "obrisan", "prügikast", "kustutatud", "miskaste", "dzēst",
    "šiukšl", "Šiukšl", "pašalint", "Çöp", "çöp", "silinmi", "sampah", "dihapus", "hùng rác", "đã xóa", "Đã xóa",
    "орзина", "далённые", "даленные", "ошик", "идален", "ошче", "зтрит", "Отпад",
    "ιαγραμμένα", "πορριμμ", "Κάδος", "אשפה", "שנמחקו", "المهملات", "المحذوف", "زباله", "ट्रैश", "ถังขยะ",
    "ゴミ箱", "ごみ箱", "削除済み", "已删除", "已刪除", "刪除的郵件", "废件箱", "废纸篓", "回收站", "휴지통", "지운 편지함",
    "junk", "spam", "bulk", "unerwünscht", "indésirable", "pourriel", "no deseado", "indesiderat",
    "ongewenst", "skräp", "uønsket", "roskaposti", "śmieci", "nevyžádan", "levélszemét", "gereksiz", "İstenmeyen",
    "Спам", "спам", "ежелательн", "迷惑", "垃圾", "스팸", "정크"
  ]
) {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "spamd-report" ["ham", "${1}"];
}
