"""Who tells the return listener that a mailbox is full. Else Postfix would take held mail, and bounce it."""

import re
from collections.abc import Iterator

from spamd.admin import doveconf
from spamd.admin.postfix_layout import Layout
from spamd.admin.postfix_rules import policy_services
from spamd.admin.setup import Part, fill

_SOCKET = "private/spamd-quota"
_OURS = f"check_policy_service unix:{_SOCKET}"
# Other policy services, as for greylisting, must not be asked. The port is that of Dovecot's manual.
_IS_FOR_QUOTA = re.compile(r"(?i)quota|:12340\b")


def is_asked(layout: Layout) -> bool:
    """Whether a return listener asks the service that the recipe adds."""
    return any(one.is_return and _OURS in policy_services(one.options) for one in layout.services)


class Quota:
    """The site's own policy service for that, or else one that the recipe adds to the Dovecot here."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._dovecot = (doveconf.local_configuration() or "") if layout.settings else ""

    @property
    def restriction(self) -> str:
        """Empty if no quota is known. Where Dovecot is out of sight, the recipe's service stays."""
        layout = self._layout
        asked = policy_services(layout.settings | layout.receiving[0].options)
        needs_ours = doveconf.has_plugin(self._dovecot, "quota") if self._dovecot else is_asked(layout)
        return next(filter(_IS_FOR_QUOTA.search, asked), _OURS if needs_ours else "")

    def missing_parts(self) -> Iterator[Part]:
        socket = self._layout.queue / _SOCKET
        if self._dovecot and self.restriction == _OURS and str(socket) not in self._dovecot:
            template = f"dovecot/quota-{doveconf.version_in(self._dovecot)}.conf"
            # In 2.3 no protocol section applies to this service.
            plugins = doveconf.plugin_settings_in(self._dovecot).get("mail_plugins", "").split()
            option = "" if "quota" in plugins else f" -o mail_plugins={','.join([*plugins, 'quota'])}"
            text = fill(template, socket=socket, user=self._layout.settings["mail_owner"], plugins=option)
            yield Part("99-spamd-quota.conf", "/etc/dovecot/conf.d/99-spamd-quota.conf", text)
