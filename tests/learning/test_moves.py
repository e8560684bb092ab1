"""Which move teaches what, and for whom."""

import pytest

from spamd.admin.doveconf import namespaces_in
from spamd.learning.moves import Move, lesson_of
from spamd.store import decisions
from tests.store.rows import decision

BOB, TEAM, SALES = "bob@example.com", "team@example.com", "sales@example.com"
SPAM, HAM = (BOB, True), (BOB, False)
NAMESPACES = "shared Others/%u/\nshared Peers.%n.\nshared Firms/%d/%n/\npublic Public/\nopen Board/"


def lesson(node, source, target, junk="Junk", source_use="", target_use=""):
    return lesson_of(node, Move("Bob@example.com", source, source_use, target, target_use, junk, NAMESPACES))


ORDINARY = """INBOX|Archive|Bulk orders|Junk food|Junkers|Spamalot|Not spam|Trash collection|Deleted scenes
|Robin|Recycled paper|Koszty|Ruslan|Lixo Ltda|Корзина покупок|垃圾分类|Work/Bulk orders
|INBOX.Trashy novels|2026|Mail"""
UNWANTED = """Trash|INBOX.Trash|Trash/2026|Trash.Old|Deleted Items|Deleted Messages|Recently Deleted|Trash can
|Trash (2)|Bin|Recycle Bin|[Gmail]/Bin|Gelöschte Elemente|Éléments supprimés|Itens Excluídos|Elementy usunięte
|Çöp Kutusu|Silinmiş Öğeler|Удалённые|Κάδος απορριμμάτων|Thùng rác|ゴミ箱|已删除邮件|지운 편지함|Kôš
|Spam|Junk E-mail|Bulk|Bulk Mail|Old spam 2026|learn-spam|Junk/Phishing|Archive/Spam|Спам|İstenmeyen
|Courrier indésirable"""


@pytest.mark.parametrize(("names", "taught"), [(ORDINARY, HAM), (UNWANTED, None)])
def test_a_rescue_goes_by_the_folders_whole_name(node, names, taught):
    for name in names.replace("\n", "").split("|"):
        assert lesson(node, "Junk", name) == taught, name


MOVES = [
    ("INBOX", "Junk", SPAM),
    ("Trash", "Junk", SPAM),
    ("", "Junk", SPAM),
    ("INBOX", "Spam", SPAM),
    ("INBOX", "INBOX.Спам", SPAM),
    ("Junk E-mail", "INBOX", HAM),
    ("Junk/Old", "INBOX", HAM),
    ("Junk/Old", "Archive", None),
    ("INBOX", "Junk/Not spam", None),
    ("INBOX", "Junk food", None),
    ("Junk food", "INBOX", None),
    ("INBOX", "Recipes/Spam", None),
    ("INBOX", "Bulk", None),
    ("", "INBOX", None),
    ("Others/team@example.com/INBOX", "Others/team@example.com/Junk", (TEAM, True)),
    ("Others/team@example.com/Junk", "Others/team@example.com", (TEAM, False)),
    ("Others/team@example.com/Junk", "INBOX", (TEAM, False)),
    ("Others/team@example.com/Junk", "Others/team@example.com/Trash", None),
    ("Others/team@example.com/Junk", "Junk", SPAM),
    ("Junk", "Others/spam@example.com/INBOX", HAM),
    ("INBOX", "Peers.team.Spam", (TEAM, True)),
    ("INBOX", "Firms/example.net/team/Junk", ("team@example.net", True)),
    ("Public/Sales", "Public/Sales/Junk", (SALES, True)),
    ("Public/Sales/Junk", "Public/Sales", (SALES, False)),
    ("INBOX", "Public/team@example.com/Junk", (TEAM, True)),
    ("INBOX", "Board/Orders/Junk", (SALES, True)),  # by the alias file
    ("INBOX", "Public/Notices/Junk", SPAM),  # it has no address
    ("INBOX", "Public/Spam", SPAM),
    ("Junk", "Public/Trash/2026", None),
    # Names that anybody can give to a folder.
    ("INBOX", "Mine/team@example.com/Junk", SPAM),
    ("INBOX", "others/team@example.com/Junk", SPAM),
    ("INBOX", "Board/Sales/Junk", SPAM),
    ("INBOX", "Board/team@example.com/Junk", SPAM),
]


def test_each_move_teaches_the_mailbox_that_it_concerns(site, make_node):
    (site.folder / "aliases").write_text(f"Board/Orders {SALES}\n")
    node = make_node(users__alias_file=site.folder / "aliases")
    decisions.add(node.database, [decision()._replace(mailbox=one) for one in (SALES, "spam@example.com")])
    for source, target, taught in MOVES:
        assert lesson(node, source, target) == taught, (source, target)


def test_flags_and_the_sites_own_name_for_junk_count(node):
    assert lesson(node, "INBOX", "INBOX.Sin bin", junk="INBOX.Sin bin") == SPAM
    assert lesson(node, "INBOX", "Peers.team.Sin bin", junk="INBOX.Sin bin") == (TEAM, True)
    assert lesson(node, "Sin bin", "Sin bin/Old", junk="Sin bin") is None
    assert lesson(node, "INBOX", "Orders/New", junk="Filtered/New") is None
    assert lesson(node, "Junk", "Oubliette", target_use="trash") is None
    assert lesson(node, "Recipes/Spam", "Archive", source_use="junk") == HAM
    assert lesson(node, "", "Others/team@example.com/INBOX", source_use="junk") == (TEAM, False)
    assert lesson(node, "", "Archive", source_use="junk") is None


DOVECONF = """\
{acl}
namespace inbox {{
  inbox = yes
  mailbox Junk {{
    special_use = \\Junk
  }}
  prefix = INBOX/
}}
namespace {{
  prefix = {prefix}
  type = shared
}}
namespace all {{
  prefix = Public Folders/
  type = public
}}
"""


@pytest.mark.parametrize(
    ("acl", "prefix", "found"),
    [
        ("mail_plugins = quota acl", "Others/%%u/", ["shared Others/%u/", "public Public Folders/"]),
        ("mail_plugins = quota", "Firms/%%d/%%n/", ["shared Firms/%d/%n/", "open Public Folders/"]),
        (
            "mail_plugins {\n  acl = yes\n}",
            "O/$domain/$username/",
            ["shared O/%d/%n/", "public Public Folders/"],
        ),
        ("", "Others/$user/", ["shared Others/%u/", "open Public Folders/"]),
    ],
)
def test_namespaces_are_read_from_either_versions_configuration(acl, prefix, found):
    assert namespaces_in(DOVECONF.format(acl=acl, prefix=prefix)) == found
