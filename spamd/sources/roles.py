"""What a folder's name, or a mail program's mark, says about a stored message."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from enum import StrEnum


class Role(StrEnum):
    """The value says why such a message is left out, where it is."""

    UNKNOWN = "outside the account's Junk"
    GOOD = "in the account's Inbox or Archive"
    SENT = "in the account's Sent"
    JUNK = "in Junk or Spam"
    TRASH = "in Trash"
    FLAGGED = "marked as junk"  # by a filter or even the sender, so it does not teach spam either
    FOREIGN = "with Gmail labels in an unknown language; use imaps://USER@imap.gmail.com"
    DELETED = "marked as deleted or moved"
    INTERNAL = "with the mbox's own data"
    PARTIAL = "that Apple Mail keeps only in part; export the mailbox, or use imaps://USER@HOST"


LABELS = {Role.JUNK: True, Role.GOOD: False, Role.SENT: False}  # True is spam
HAM = frozenset({Role.GOOD, Role.SENT})
GONE = frozenset({Role.DELETED, Role.INTERNAL})
JUNK_KEYWORDS = frozenset({"junk", "$junk"})

# These patterns are slow to compile, and most commands meet no folder.
_JUNK = (
    r"(junk|spam)([ -]?(e-?mail|mail|verdacht))?|bulk( mail)?|(courrier |éléments )?indésirables?|pourriels?"
    r"|(correo )?no deseado|(posta )?indesiderata|lixo eletr[oô]nico|ongewenste? ?(e-mail)?|skräppost"
    r"|uønsket (e-?)?(mail|post)|søppelpost|roskaposti|wiadomości-śmieci|nevyžádaná pošta|levélszemét|спам"
    r"|нежелательная почта|迷惑メール|垃圾邮件|垃圾郵件|스팸(함|편지함)?|정크 메일"
    r"|unerwünscht(e e-?mails?)?|nevyžiadaná pošta|gereksiz( e-?posta)?|i̇?stenmeyen( e-?posta)?"
)
_TRASH = (
    r"trash|bin|deleted( items| messages)?|papierkorb|gelöscht(e (elemente|objekte))?|corbeille"
    r"|éléments supprimés|papelera|elementos eliminados|cestino|posta eliminata|lixeira|lixo|caixote do lixo"
    r"|prullenbak|verwijderde items|papperskorg(en)?|papirkurv(en)?|roskakori|kosz|koš|kuka"
    r"|корзина|удал[её]нные|ゴミ箱|ごみ箱|已删除邮件|回收站|垃圾箱|垃圾桶|휴지통"
    r"|rubbish|wastebasket|recycle(d| bin)?|expunged|gelöschte nachrichten|(messages )?supprimés|paperera"
    r"|(mensajes |elementos |itens )?(eliminados|borrados|excluídos|apagados)|(elementi )?eliminati"
    r"|elements suprimits|prullenmand|verwijderd(e berichten)?|borttag(et|na( objekt)?)|slettet( post)?"
    r"|slettede( elementer)?|poistetut|rusl(ið)?|(elementy )?usunięte|(odstraněná|odstránená) pošta|kôš|kos"
    r"|smazané( položky)?|odstránené( položky)?|lomtár|törölt( elemek)?|(coș de )?gunoi|(elemente )?șterse"
    r"|smeće|smeti|(izbrisan|obrisan)[eio]( \w+)?"
    r"|reciclagem|prügikast|kustutatud( \w+)?|miskaste|(iz)?dzēstie( \w+)?"
    r"|šiukšl(ės|inė|iadėžė)|pašalinti( \w+)?|çöp( kutusu)?|silinmiş( öğeler)?|(tong )?sampah|(item )?dihapus"
    r"|thùng rác|(các mục |mục )?đã xóa|удал[её]нные \w+|кошик|видалені|кошче|изтрити( \w+)?|отпад(ци)?"
    r"|διαγραμμένα|απορρίμματα|κάδοσ( \w+)?|אשפה|פריטים שנמחקו|(سلة )?المهملات|(العناصر )?المحذوف(ة|ات)"
    r"|(سطل )?زباله|ट्रैश|ถังขยะ|削除済み.*|已删除.*|已刪除.*|刪除的郵件|废件箱|废纸篓|지운 편지함"
)
_GOOD = (
    r"inbox|posteingang|boîte de réception|recibidos|bandeja de entrada|posta in arrivo|caixa de entrada"
    r"|postvak in|inkorg(en)?|indbakke|innboks|postilaatikko|odebrane|doručená pošta|beérkező levelek"
    r"|входящие|受信トレイ|收件箱|收件匣|받은편지함"
    r"|archive[sd]?|archiv(iert)?|(messages )?archivés?|archivo|archivados?|archivio|archiviat[io]|archief"
    r"|gearchiveerd|arquivo|arquivad[oa]s?|arkiv|архив|アーカイブ(済み)?|已?归档"
)
_SENT = (
    r"sent( items| mail| messages)?|gesendet(e (elemente|objekte))?|(éléments |messages )?envoyés?"
    r"|(elementos |itens )?enviad[oa]s?|(posta )?inviat[ai]|verzonden( items)?|skickat"
    r"|отправленные|送信済み.*|已发送.*"
)
# Not wanted mail, or not only that, though the user or a mail program made the folder.
_NOT_KEPT = (
    r".*(spam|junk|phish|scam|virus|infected|quarant|suspic|blocked|unwanted|black ?list|false.?neg).*"
    r"|drafts?|templates?|outbox|unsent messages|notes|calendars?|contacts|tasks|journal|sync issues|virtual"
    r"|all( mail)?|entwürfe|vorlagen|postausgang|brouillons|borradores|bozze|rascunhos|concepten|utkast"
    r"|kladder|luonnokset|(kopie |wersje )?robocze|koncepty|piszkozatok|черновики|下書き|草稿箱?"
)
_TRAP = re.compile(r"(?i)(.*[._-])?(spam|junk|trash|quarantine|virus|phishing|abuse)(trap|box)?([._-].*)?")
_ROOTS = ("inbox", "[gmail]", "[google mail]")
_SPECIAL_USES = {
    rb"\junk": Role.JUNK,
    rb"\trash": Role.TRASH,
    rb"\drafts": Role.UNKNOWN,
    rb"\sent": Role.SENT,
    rb"\archive": Role.GOOD,
}
_VIEWS = frozenset({rb"\all", rb"\flagged", rb"\important"})  # of other folders, Junk among them


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()  # macOS stores accents apart from their letters


def role_of_name(name: str) -> Role:
    name = _folded(name)
    for pattern, role in ((_JUNK, Role.JUNK), (_TRASH, Role.TRASH), (_GOOD, Role.GOOD), (_SENT, Role.SENT)):
        if re.fullmatch(pattern, name):
            return role
    return Role.UNKNOWN


def role_of_folder(names: Sequence[str], flags: Collection[bytes] = (), own_folders: bool = False) -> Role:
    """By its IMAP special use, in lower case, else by its path. Folders below an archive are archives too.

    With `own_folders`, so are those that the user has made.
    """
    for flag, role in _SPECIAL_USES.items():
        if flag in flags:
            return role
    names = names[1:] if len(names) > 1 and names[0].casefold() in _ROOTS else names
    roles = [role_of_name(name) for name in names]
    if roles[-1] is Role.JUNK:
        return Role.JUNK
    if Role.TRASH in roles:
        return Role.TRASH
    if Role.JUNK in roles:
        return Role.UNKNOWN
    is_own = own_folders and _VIEWS.isdisjoint(flags)
    is_kept = is_own and not any(re.fullmatch(_NOT_KEPT, _folded(name)) for name in names)
    return Role.GOOD if is_kept and roles[0] is Role.UNKNOWN else roles[0]


def collects_spam(login: str) -> bool:
    """The Inbox of spam@ or quarantine@ is no ham."""
    return bool(_TRAP.fullmatch(login.partition("@")[0]))


def unfit(spam: bool | None, present: Collection[Role]) -> frozenset[Role]:
    """The roles to leave out of mail that is said to be spam or ham; with None, it is only to be judged."""
    if spam is None:
        return GONE
    if not spam:
        return frozenset(Role) - HAM - {Role.UNKNOWN}
    if Role.JUNK in present and not HAM.isdisjoint(present):  # a whole account
        return frozenset(Role) - {Role.JUNK}
    return GONE | {Role.PARTIAL}


def left_out(place: str, count: int, role: Role) -> str:
    return f"{place}: left out {count:,} message{'' if count == 1 else 's'} {role}"
